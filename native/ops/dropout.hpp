#pragma once

#include "kernels/dropout.hpp"
#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// Advances the DropoutStates in slot `states_slot`, and returns the bytes of a DropoutDraw. The next slot
// holds the probability, a double on the host.
Tensor dropout_draw(PlanBuilder& builder, int states_slot);

// Copies a DropoutStates from the host to the caller's buffer.
struct SeedDropoutProblem {
  enum Slot { kStates, kContents };

  int64_t bytes = sizeof(DropoutStates);
};

// An element's place in the mask is its row-major index, so the two passes may differ in layout.
struct DropoutProblem {
  enum Slot { kSrc, kDst, kMask, kStates, kProbability };

  Layout src, dst;
  Flag backward;
};

void lower(const SeedDropoutProblem& problem, PlanBuilder& builder);
void lower(const DropoutProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
