#pragma once

#include "kernels/kernel.hpp"

namespace zdnn {

// A packed tensor, reduced along `length`.
struct ReductionShape {
  int64_t outer, length, inner;
};

// Operands: src of `type` (f32 or f64), and the sums in double. oneDNN's f32 sums drift on long rows.
HostKernel sum_kernel(const ReductionShape& shape, DataType type);

}  // namespace zdnn
