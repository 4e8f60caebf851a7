// Convolutions with one tap, no stride and no padding, which are plain matrix products.
#pragma once

#include "ops/convolution.hpp"

namespace zdnn::gpu {

// Adds the convolution and returns true, if it is pointwise and its tensors lie so that this gains something:
// a matrix library may take the product, or channels that come first need not be transposed.
bool add_if_pointwise(PlanBuilder& builder, const Conv& conv);

}  // namespace zdnn::gpu
