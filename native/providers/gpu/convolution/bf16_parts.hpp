// f32 products on the matrix units, for callers that allow TF32. ZLUDA has no TF32 instruction, and every
// shipped kernel stays within what it has. So each factor becomes a high and a low bf16 part, and the product
// is high high + high low + low high. That keeps 16 bits of each factor, where TF32 keeps 11.
#pragma once

#include "providers/gpu/matmul/product.hpp"

namespace zdnn::gpu {

// Whether the product is large, the parts are clearly faster, and NVIDIA_TF32_OVERRIDE does not forbid them.
bool gains_from_bf16_parts(const Profile& profile, const Product& product);

// A product of bf16 factors with a sum three times as long.
Product in_bf16_parts(PlanBuilder& builder, const Product& product);

}  // namespace zdnn::gpu
