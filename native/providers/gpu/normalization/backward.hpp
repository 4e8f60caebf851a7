// The gradients of a normalisation.
#pragma once

#include "ops/normalization.hpp"
#include "plan/provider.hpp"

namespace zdnn::gpu {

Answer<> take_normalize_backward(PlanBuilder& builder, const NormalizeBackward& work);

}  // namespace zdnn::gpu
