// Layer and RMS normalisation of contiguous rows, each in one visit to memory.
#pragma once

#include <algorithm>

#include "base/layout.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Tensors are packed [batches, rows, length], statistics [batches, rows] and parameters [batches, length].
struct RowNormShape {
  int64_t batches, rows, length;

  // The parameters' gradients are summed over each piece of a batch's rows, and the caller adds those up.
  int64_t pieces() const { return ceil_div(rows, std::clamp<int64_t>(rows * batches / 32, 8, 128)); }
};

// Operands, all of `type` (f32 or f64): src, scale, shift, epsilon, dst, mean, inverse deviation. Unless
// `centred`, the mean is 0.
HostKernel row_norm_forward_kernel(const RowNormShape& shape, bool centred, DataType type);

// Operands: src, diff_dst, scale, mean, inverse deviation, diff_src, and the partial diff_scale and
// diff_shift, [batches, pieces(), length].
HostKernel row_norm_backward_kernel(const RowNormShape& shape, bool centred, DataType type);

}  // namespace zdnn
