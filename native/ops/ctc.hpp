#pragma once

#include "plan/problem.hpp"

namespace zdnn {

// Connectionist temporal classification. Scores and gradients may have any strides.
struct CtcProblem {
  static constexpr char kName[] = "CTC loss";
  enum Slot { kScores, kLabels, kLabelLengths, kInputLengths, kCosts, kGradients };

  Layout scores, gradients;  // The gradients have rank 0 if none are wanted.
  Flag softmax, zero_infeasible;
  int64_t most_labels = 1;  // Of any one sequence.
  // The labels and both lengths are host memory, and have been checked, unless this is set. Only the CUDA
  // engine takes them unchecked from device memory: a sequence with a bad value then costs NaN.
  Flag has_device_targets = false;
};

}  // namespace zdnn
