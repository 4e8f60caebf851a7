#pragma once

#include "plan/builder.hpp"

namespace zdnn {

// Like PlanBuilder::kernel, but an empty Tensor keeps its place among the operands, as NULL.
void kernel_with_optional_operands(PlanBuilder& builder, const std::string& name,
                                   const std::vector<Use>& operands, HostKernel kernel);

}  // namespace zdnn
