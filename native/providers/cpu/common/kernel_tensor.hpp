#pragma once

#include "base/layout.hpp"
#include "base/simd/convert.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// One of a kernel's operands, of rank 4, that may be absent.
struct KernelTensor {
  int operand = -1;
  Layout layout;

  explicit operator bool() const { return operand >= 0; }

  char* at(KernelArgs args, int64_t batch, int64_t head = 0, int64_t row = 0, int64_t column = 0) const {
    const Dims& strides = layout.strides;
    const int64_t offset = batch * strides[0] + head * strides[1] + row * strides[2] + column * strides[3];
    return args.get<char>(operand) + offset * size_of(layout.type);
  }

  double value_at(KernelArgs args, int64_t batch, int64_t head = 0, int64_t row = 0) const {
    double value;
    load_row(layout.type, at(args, batch, head, row), 1, &value, 1);
    return value;
  }
};

}  // namespace zdnn
