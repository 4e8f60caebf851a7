// A block writes the gradient of one step of one sequence, from what trellis.c left.
#include "providers/gpu/ctc/ctc.h"

// `share` is the probability that the path emits the symbol at this step.
FUNCTION real gradient_of(const CtcShape* shape, Normalizer normalizer, real score, real share) {
  if (shape->softmax) return FOR_REAL(exp)(score - normalizer.top - normalizer.log_sum) - share;
  return share == 0 ? 0 : -share / score;
}

KERNEL(kGradientThreads)(GLOBAL const void* scores, GLOBAL const Normalizer* normalizers,
                         GLOBAL const int* labels, GLOBAL const CtcSequence* sequences,
                         GLOBAL const CtcLink* links, GLOBAL const PassedDouble* trellis,
                         GLOBAL void* gradients, CtcShape shape) {
  SHARED real exchange[kGradientThreads];
  const Team block = {0, kGradientThreadBits};
  const int t = block_x() / shape.batch, n = block_x() % shape.batch;
  const CtcSequence sequence = sequences[n];

  // A step past the sequence's end is left alone, unless zeros are wanted and some sequence is infeasible.
  if (t >= sequence.steps) {
    if (!shape.zero_infeasible) return;
    real infeasible = 0;
    for (int i = thread_index(); i < shape.batch; i += kGradientThreads)
      infeasible += sequences[i].steps == 0;
    combine_in_team(&infeasible, 1, kAdd, block, exchange);
    for (int k = thread_index(); k < shape.symbols && infeasible > 0; k += kGradientThreads)
      set_element(gradients, shape.type, place_of(shape.gradients, t, n, k), 0);
    return;
  }

  labels += sequence.first_label;
  links += (i64)n * shape.most_labels;
  GLOBAL const PassedDouble* const shares = trellis + trellis_row(&shape, n, 2 + t);
  const Normalizer normalizer = shape.softmax ? normalizers[block_x()] : (Normalizer){0, 0};
  real blank_share = 0;
  for (int s = thread_index(); s <= 2 * sequence.labels; s += kGradientThreads) {
    if (symbol_of_state(labels, s) == 0) blank_share += real_of_double(shares[s]);
  }
  combine_in_team(&blank_share, 1, kAdd, block, exchange);
  for (int k = thread_index(); k < shape.symbols; k += kGradientThreads) {
    const real gradient =
        gradient_of(&shape, normalizer, score_of(&shape, scores, t, n, k), k == 0 ? blank_share : 0);
    set_element(gradients, shape.type, place_of(shape.gradients, t, n, k), gradient);
  }

  // The symbols that are labels are written again, with their shares.
  block_barrier();
  for (int i = thread_index(); i < sequence.labels; i += kGradientThreads) {
    const int symbol = labels[i];
    if (symbol == 0 || !links[i].is_first) continue;
    real share = real_of_double(shares[2 * i + 1]);
    for (int other = links[i].next; other > 0; other = links[other].next)
      share += real_of_double(shares[2 * other + 1]);
    const real gradient = gradient_of(&shape, normalizer, score_of(&shape, scores, t, n, symbol), share);
    set_element(gradients, shape.type, place_of(shape.gradients, t, n, symbol), gradient);
  }
}
