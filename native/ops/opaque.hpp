// Helpers for host kernels that take structures, and operands that a call may leave out.
#pragma once

#include "plan/builder.hpp"

namespace zdnn {

inline Layout bytes_layout(int64_t count) { return Layout::packed(DataType::u8, {count}); }

// Like PlanBuilder::kernel, but an empty Tensor keeps its place among the operands, as NULL.
void kernel_with_optional_operands(PlanBuilder& builder, const std::string& name,
                                   const std::vector<Use>& operands, HostKernel kernel);

}  // namespace zdnn
