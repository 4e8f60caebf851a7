// What api_spec/backend_attributes.json says. zdnn/codegen/attributes.py writes the tables themselves.
#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace zdnn::backend {

using Kind = cudnnBackendDescriptorType_t;
using Name = cudnnBackendAttributeName_t;
using Type = cudnnBackendAttributeType_t;

template <class Row>
class Table {
 public:
  constexpr Table() = default;
  template <size_t kSize>
  constexpr Table(const Row (&rows)[kSize]) : begin_(rows), end_(rows + kSize) {}

  const Row* begin() const { return begin_; }
  const Row* end() const { return end_; }
  bool empty() const { return begin_ == end_; }

 private:
  const Row* begin_ = nullptr;
  const Row* end_ = nullptr;
};

inline constexpr int kNoChild = -1;
inline constexpr int kAnyOperation = -2;

enum class Access { optional, required, read_only };

struct AttributeSpec {
  Name name;
  const char* text;
  Type type;
  int child;  // The Kind of descriptor that an element may be, or one of the constants above.
  int64_t fewest, most;
  Access access;
  std::optional<double> fallback;
};

struct KindSpec {
  Kind kind;
  const char* text;
  bool is_operation;
  Table<AttributeSpec> attributes;
};

struct TypeSpec {
  Type type;
  const char* text;
  size_t size;
  Table<int> enumerators;  // Empty unless the type is an enum.
};

Table<KindSpec> kind_specs();
Table<TypeSpec> type_specs();

}  // namespace zdnn::backend
