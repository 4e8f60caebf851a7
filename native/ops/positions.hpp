// A device's primitives do no integer arithmetic, but masks compare token positions. Floats hold those
// exactly.
#pragma once

#include "plan/expr.hpp"

namespace zdnn {

class PlanBuilder;

// Sequence lengths, or an empty Tensor, in a type that the engine computes with.
Tensor as_positions(PlanBuilder& builder, const Tensor& lengths);

// On a device, expressions over attention's scores with their sums and differences of indices and of
// per-batch integers done in float. If they do anything else with integers they are left as they are, for the
// host.
std::vector<Expr> with_float_positions(PlanBuilder& builder, const std::vector<Expr>& roots);

}  // namespace zdnn
