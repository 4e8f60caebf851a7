// The matrix products of a mixture of experts. Rows come in groups, whose bounds are as in
// ops/indexed_rows.hpp, and group g belongs to expert g % experts. Weights are [expert, in, out].
#pragma once

#include "plan/tensor.hpp"

namespace zdnn {

// In both, all tensors but the forward weights and the bounds are packed, and all f32 or all f64.

// dst[r, :] = src[r, :] weights[expert of r], or zeros for a row in no group.
struct GroupedMatmul {
  static constexpr char kName[] = "grouped matrix product";

  Tensor src, weights, bounds, dst;
};

// The gradient of those weights.
struct GroupedMatmulGradient {
  static constexpr char kName[] = "gradient of a grouped matrix product";

  Tensor src, diff_dst, bounds, diff_weights;
};

}  // namespace zdnn
