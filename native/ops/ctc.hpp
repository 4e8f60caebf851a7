#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// See kernels/ctc.hpp. The labels and both lengths are host memory. Scores and gradients may have any
// strides.
struct CtcProblem {
  enum Slot { kScores, kLabels, kLabelLengths, kInputLengths, kCosts, kGradients };

  Layout scores, gradients;  // The gradients have rank 0 if none are wanted.
  Flag softmax, zero_infeasible;
};

void lower(const CtcProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
