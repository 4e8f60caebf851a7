#pragma once

#include "plan/builder.hpp"

namespace zdnn::gpu {

// Sorts each row of a packed matrix of distinct keys, which are unsigned.
Tensor sorted(PlanBuilder& builder, Tensor keys);

}  // namespace zdnn::gpu
