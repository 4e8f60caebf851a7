#pragma once

#include "ops/convolution.hpp"

namespace zdnn::gpu {

// Sums in f64, whatever the tensors' types. The convolution's product must have no obstacle.
void add_convolution_in_f64(PlanBuilder& builder, const Conv& conv);

}  // namespace zdnn::gpu
