// Convolutions in which each written channel reads one channel. A matrix product would be almost all padding.
#pragma once

#include "ops/convolution.hpp"

namespace zdnn::gpu {

bool suits_depthwise_kernels(const Conv& conv);
// The factors have one type: f32, f16 or bf16.
void add_depthwise(PlanBuilder& builder, const Conv& conv);

}  // namespace zdnn::gpu
