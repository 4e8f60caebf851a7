// Connectionist temporal classification: the cost -log P(labels) of each sequence, and its gradient.
#pragma once

#include "base/layout.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Scores and gradients are [time, batch, symbols] of one real type, with contiguous symbols. Blank is 0.
struct CtcKernel {
  Layout scores, gradients;  // The gradients have rank 0 if none are wanted.
  bool softmax;              // The scores are logits, and not probabilities.
  bool zero_infeasible;      // If any sequence is infeasible, the gradients that are not computed become 0.
};

// Operands: scores, all labels, label lengths, input lengths (int32, checked), costs, gradients. A sequence
// that is too short for its labels is infeasible: it costs 0 and has no gradients. Nor have steps past a
// sequence's end.
HostKernel ctc_kernel(const CtcKernel& ctc);

}  // namespace zdnn
