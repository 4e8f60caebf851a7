// Field types for Problems. A Problem describes one operation without its pointers, and its bytes are its key
// in the plan cache, so it may have no padding: every field is a multiple of eight bytes wide.
#pragma once

#include <cstring>

#include "base/layout.hpp"

namespace zdnn {

// A bool, an int or an enum.
template <class T>
class Wide {
 public:
  Wide(T value = {}) : value_(static_cast<int64_t>(value)) {}
  operator T() const { return static_cast<T>(value_); }

 private:
  int64_t value_;
};

using Flag = Wide<bool>;

// A double that the plan depends on. One that changes from call to call is better passed by value.
class Real {
 public:
  Real(double value = 0) { std::memcpy(&bits_, &value, sizeof bits_); }
  operator double() const {
    double value;
    std::memcpy(&value, &bits_, sizeof value);
    return value;
  }

 private:
  int64_t bits_;
};

// What a plan must know of alpha or beta. Any other value is read when the plan runs.
struct Factor {
  enum Kind : int64_t { zero, one, other };

  // `scalar` scales tensors of `tensor_type`, so it is a double for f64 and else a float.
  static Factor of(const void* scalar, DataType tensor_type) {
    const double value = tensor_type == DataType::f64 ? *static_cast<const double*>(scalar)
                                                      : *static_cast<const float*>(scalar);
    return {value == 0 ? zero : value == 1 ? one : other, scalar_type(tensor_type)};
  }

  Kind kind = one;
  DataType type = DataType::f32;
};

// y = alpha result + beta y. With beta 0, y is never read.
struct Blend {
  static Blend of(const void* alpha, const void* beta, DataType tensor_type) {
    return {Factor::of(alpha, tensor_type), Factor::of(beta, tensor_type)};
  }

  Factor alpha;
  Factor beta = {Factor::zero};
};

}  // namespace zdnn
