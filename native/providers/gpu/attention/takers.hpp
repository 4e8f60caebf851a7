// The takers of the attention family.
#pragma once

#include "ops/attention.hpp"
#include "ops/multi_head_attention.hpp"
#include "ops/ragged.hpp"

namespace zdnn::gpu {

Answer<> take_attention(PlanBuilder& builder, const Attend& work);
Answer<> take_attention_gradients(PlanBuilder& builder, const AddUp& work);
Answer<> take_pages(PlanBuilder& builder, const GatherPages& work);
Answer<> take_ragged_padding(PlanBuilder& builder, const PadRagged& work);
Answer<> take_ragged_store(PlanBuilder& builder, const UnpadRagged& work);
Answer<> take_row_products(PlanBuilder& builder, const DotRows& work);
Answer<> take_row_conversion(PlanBuilder& builder, const ConvertRows& work);
Answer<> take_heads(PlanBuilder& builder, const Heads& heads);

}  // namespace zdnn::gpu
