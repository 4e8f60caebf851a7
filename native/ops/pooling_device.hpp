// Pooling as oneDNN primitives, for device engines.
#pragma once

#include "ops/pooling.hpp"

namespace zdnn {

// Both add nothing and return false if oneDNN cannot pool these tensors.
bool pooling_forward_on_device(PlanBuilder& builder, const Pooling& pooling, const Tensor& src,
                               const Output& dst);
bool pooling_backward_on_device(PlanBuilder& builder, const Pooling& pooling, const Tensor& src,
                                const Tensor& diff_dst, const Output& diff_src);

}  // namespace zdnn
