// Masks compare token positions. A device does integer arithmetic slowly or not at all, and floats hold
// positions exactly.
#pragma once

#include "plan/expr.hpp"

namespace zdnn {

class PlanBuilder;

struct PrefersFloatPositions {
  static constexpr char kName[] = "question about positions";
  using Result = bool;
};

// Sequence lengths, or an empty Tensor, in a type that the engine computes with.
Tensor as_positions(PlanBuilder& builder, const Tensor& lengths);

// Where the engine prefers it, expressions over attention's scores with their sums and differences of indices
// and of per-batch integers done in float. If they do anything else with integers they are left as they are.
std::vector<Expr> with_float_positions(PlanBuilder& builder, const std::vector<Expr>& roots);

}  // namespace zdnn
