// The operators of elementwise expressions, composed of what oneDNN has, with the host kernels' rules for
// NaN.
#pragma once

#include "plan/operators.hpp"
#include "providers/onednn/device_chain.hpp"

namespace zdnn {

// For an operator after `cast`. `constant_second` says whether its second operand is a constant.
bool has_device_operator(Op op, bool constant_second);

Chain device_operator(Chains& chains, Op op, const std::vector<Chain>& operands);

}  // namespace zdnn
