// The takers of the attention family.
#pragma once

#include "ops/attention.hpp"

namespace zdnn::gpu {

Answer<> take_attention(PlanBuilder& builder, const Attend& work);
Answer<> take_attention_gradients(PlanBuilder& builder, const AddUp& work);

}  // namespace zdnn::gpu
