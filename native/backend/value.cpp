#include "backend/value.hpp"

#include <cstring>

#include "base/status.hpp"

namespace zdnn::backend {
namespace {

// The caller's arrays need not be aligned.
template <class Element, class Stored>
void append(std::vector<Stored>& stored, const void* elements, int64_t count) {
  stored.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    Element element;
    std::memcpy(&element, static_cast<const char*>(elements) + i * sizeof element, sizeof element);
    stored.push_back(element);
  }
}

template <class Element, class Stored>
void copy_out(const std::vector<Stored>& stored, void* elements, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto element = static_cast<Element>(stored[i]);
    std::memcpy(static_cast<char*>(elements) + i * sizeof element, &element, sizeof element);
  }
}

std::vector<int64_t> over_one(const std::vector<int64_t>& numerators) {
  std::vector<int64_t> fractions;
  for (int64_t numerator : numerators) fractions.insert(fractions.end(), {numerator, 1});
  return fractions;
}

std::vector<int64_t> whole_numbers(const AttributeSpec& attribute, const std::vector<int64_t>& fractions) {
  std::vector<int64_t> numbers;
  for (size_t i = 0; i < fractions.size(); i += 2) {
    ZDNN_CHECK(fractions[i] % fractions[i + 1] == 0, CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, attribute.text,
               " holds ", fractions[i], "/", fractions[i + 1], "; read it as CUDNN_TYPE_FRACTION");
    numbers.push_back(fractions[i] / fractions[i + 1]);
  }
  return numbers;
}

}  // namespace

int64_t Value::count() const {
  if (type == CUDNN_TYPE_FRACTION) return integers.size() / 2;
  return integers.size() + reals.size() + children.size() + text.size();
}

const TypeSpec& spec_of(Type type) {
  for (const TypeSpec& spec : type_specs()) {
    if (spec.type == type) return spec;
  }
  fail(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, {static_cast<int>(type), " is not an attribute type"});
}

void require_type(const AttributeSpec& attribute, Type type) {
  const bool is_number = type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_INT32 || type == CUDNN_TYPE_INT64;
  const bool accepted = type == attribute.type || (is_number && attribute.type == CUDNN_TYPE_DOUBLE) ||
                        (type == CUDNN_TYPE_INT64 && attribute.type == CUDNN_TYPE_FRACTION) ||
                        (type == CUDNN_TYPE_BACKEND_DESCRIPTOR && attribute.child != kNoChild);
  ZDNN_CHECK(accepted, CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, attribute.text, " has the type ",
             spec_of(attribute.type).text, ", not ", spec_of(type).text);
}

void require_count(const AttributeSpec& attribute, int64_t count) {
  if (attribute.fewest == attribute.most) {
    ZDNN_REQUIRE(count == attribute.most, attribute.text, " takes one element, not ", count);
  }
  ZDNN_REQUIRE(count >= attribute.fewest && count <= attribute.most, attribute.text, " takes ",
               attribute.fewest, " to ", attribute.most, " elements, not ", count);
}

Value import_value(const AttributeSpec& attribute, Type type, int64_t count, const void* elements) {
  Value value{attribute.type};
  switch (type) {
    case CUDNN_TYPE_FLOAT: append<float>(value.reals, elements, count); break;
    case CUDNN_TYPE_DOUBLE: append<double>(value.reals, elements, count); break;
    case CUDNN_TYPE_CHAR: value.text.assign(static_cast<const char*>(elements), count); break;
    case CUDNN_TYPE_FRACTION: append<int64_t>(value.integers, elements, 2 * count); break;
    case CUDNN_TYPE_BOOLEAN: value.integers = {*static_cast<const uint8_t*>(elements) != 0}; break;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR: append<int64_t>(value.integers, elements, count); break;
    default: append<int32_t>(value.integers, elements, count);
  }
  if (type == CUDNN_TYPE_INT64 && attribute.type == CUDNN_TYPE_FRACTION) {
    value.integers = over_one(value.integers);
  }
  if (attribute.type == CUDNN_TYPE_DOUBLE && !value.integers.empty()) {
    return {attribute.type, {}, {value.integers.begin(), value.integers.end()}};
  }
  return value;
}

void export_value(const AttributeSpec& attribute, const Value& value, Type type, int64_t count,
                  void* elements) {
  if (type == CUDNN_TYPE_INT64 && value.type == CUDNN_TYPE_FRACTION) {
    return copy_out<int64_t>(whole_numbers(attribute, value.integers), elements, count);
  }
  ZDNN_CHECK(value.type != CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_FLOAT,
             CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, attribute.text, " cannot be read as an integer");
  switch (type) {
    case CUDNN_TYPE_FLOAT: return copy_out<float>(value.reals, elements, count);
    case CUDNN_TYPE_DOUBLE: return copy_out<double>(value.reals, elements, count);
    case CUDNN_TYPE_CHAR: value.text.copy(static_cast<char*>(elements), count); return;
    case CUDNN_TYPE_FRACTION: return copy_out<int64_t>(value.integers, elements, 2 * count);
    case CUDNN_TYPE_BOOLEAN: return copy_out<bool>(value.integers, elements, count);
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR: return copy_out<int64_t>(value.integers, elements, count);
    default: return copy_out<int32_t>(value.integers, elements, count);
  }
}

}  // namespace zdnn::backend
