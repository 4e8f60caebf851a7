// Reductions of a packed tensor along one axis. Long sums and products are kept in double: oneDNN's f32 sums
// drift on long rows. No result depends on the number of threads.
#pragma once

#include "plan/kernel.hpp"

namespace zdnn {

// src is [outer, length, inner] and each result is [outer, pieces(), inner].
struct ReductionShape {
  int64_t outer, length, inner;

  // A long axis is cut so that threads can share it. The caller then reduces the pieces.
  int64_t pieces() const;
};

// In every kernel, `type` (f32 or f64) is that of the inputs.

enum class Summand { value, magnitude, square };

// Operands: src, the f64 sums.
HostKernel sum_kernel(const ReductionShape& shape, Summand summand, DataType type);

// Operands: src, the f64 products.
HostKernel product_kernel(const ReductionShape& shape, bool skip_zeros, DataType type);

// Operands: src, centre (like a result), the f64 sums of d and of d squared, where d = src - centre.
HostKernel moments_kernel(const ReductionShape& shape, DataType type);

// Operands: src, centre (like a result), weights (like src), the f64 sums of weights and of weights times d.
HostKernel weighted_moments_kernel(const ReductionShape& shape, DataType type);

enum class Extreme { least, greatest, greatest_magnitude };

// Operands: src, the extremes in `type`.
HostKernel extreme_kernel(const ReductionShape& shape, Extreme extreme, bool propagate_nan, DataType type);

// Operands: src, its extremes [outer, inner], and for each the s32 position of its first occurrence, or 0.
HostKernel position_kernel(const ReductionShape& shape, Extreme extreme, DataType type);

}  // namespace zdnn
