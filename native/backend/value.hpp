// The value of an attribute, and its passage from and to the caller's arrays.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/tables.hpp"

namespace zdnn::backend {

class Descriptor;
using DescriptorRef = std::shared_ptr<const Descriptor>;

// `type` says which one member is in use.
struct Value {
  Type type = CUDNN_TYPE_INT64;
  std::vector<int64_t> integers{};  // Enumerators, flags and addresses too. A fraction takes two.
  std::vector<double> reals{};
  std::vector<DescriptorRef> children{};
  std::string text{};

  int64_t count() const;
};

inline Value integer_value(Type type, int64_t number) { return {type, {number}}; }
inline Value text_value(std::string text) { return {CUDNN_TYPE_CHAR, {}, {}, {}, std::move(text)}; }
inline Value child_value(DescriptorRef child) {
  return {CUDNN_TYPE_BACKEND_DESCRIPTOR, {}, {}, {std::move(child)}};
}

const TypeSpec& spec_of(Type type);

// Refuses a `type` in which the attribute can neither be set nor read.
void require_type(const AttributeSpec& attribute, Type type);
void require_count(const AttributeSpec& attribute, int64_t count);

// Copies plain elements (not descriptors) that the caller gives as `type`, and widens them to the
// attribute's own type.
Value import_value(const AttributeSpec& attribute, Type type, int64_t count, const void* elements);

// Copies the first `count` plain elements out as `type`.
void export_value(const AttributeSpec& attribute, const Value& value, Type type, int64_t count,
                  void* elements);

}  // namespace zdnn::backend
