#pragma once

#include "providers/gpu/launch.hpp"

namespace zdnn::gpu {

// dst = src weights, summed in f64. The factors have dst's batch dimensions, and any types and strides.
Answer<> multiply_in_f64(PlanBuilder& builder, const Tensor& src, const Tensor& weights, const Output& dst);

}  // namespace zdnn::gpu
