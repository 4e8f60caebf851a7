// PlanBuilder::map for a device engine.
#pragma once

#include "plan/builder.hpp"

namespace zdnn {

// Adds the oneDNN primitives that compute the outputs. If there are none (for doubles, wide integers and
// trigonometry), it adds nothing and returns false.
bool map_on_device(PlanBuilder& builder, const std::vector<Output>& outputs);

}  // namespace zdnn
