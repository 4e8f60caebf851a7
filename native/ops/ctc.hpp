#pragma once

#include "plan/problem.hpp"

namespace zdnn {

// Connectionist temporal classification. The labels and both lengths are host memory. Scores and gradients
// may have any strides.
struct CtcProblem {
  static constexpr char kName[] = "CTC loss";
  enum Slot { kScores, kLabels, kLabelLengths, kInputLengths, kCosts, kGradients };

  Layout scores, gradients;  // The gradients have rank 0 if none are wanted.
  Flag softmax, zero_infeasible;
};

}  // namespace zdnn
