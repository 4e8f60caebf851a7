// Pooling as oneDNN primitives, for device engines.
#pragma once

#include "ops/pooling.hpp"

namespace zdnn {

// Adds nothing and returns false if oneDNN cannot pool these tensors.
bool pooling_forward_on_device(PlanBuilder& builder, const Pooling& pooling, const Tensor& src,
                               const Output& dst);

}  // namespace zdnn
