// A block finds the cost of one sequence. If gradients are wanted, it leaves in each step's row of the
// trellis the probability that the path is in each state.
//
// The forward and backward variables are logarithms held in double, since they grow with the sequence. Only
// their differences go through exp and log in the type of the arithmetic.
#include "providers/gpu/ctc/ctc.h"

#define NEVER double_of_real(-INFINITE)

FUNCTION real exp_of_difference(PassedDouble a, PassedDouble b) {
  return FOR_REAL(exp)(real_of_double(double_difference(a, b)));
}

FUNCTION PassedDouble log_sum(PassedDouble a, PassedDouble b, PassedDouble c) {
  const bool a_leads = is_less(b, a) || is_nan_double(a);
  const PassedDouble high = a_leads ? a : b, low = a_leads ? b : a;
  const bool high_leads = is_less(c, high) || is_nan_double(high);
  const PassedDouble top = high_leads ? high : c, middle = high_leads ? c : high,
                     base = top == NEVER ? 0 : top;
  const real others = exp_of_difference(low, base) + exp_of_difference(middle, base);
  return double_sum(top, double_of_real(FOR_REAL(log1p)(others)));
}

// The log-probability of a symbol.
FUNCTION PassedDouble emitted(const CtcShape* shape, GLOBAL const void* scores,
                              GLOBAL const Normalizer* normalizers, int step, int symbol) {
  const real score = score_of(shape, scores, step, block_x(), symbol);
  if (!shape->softmax) return double_of_real(FOR_REAL(log)(score));
  const Normalizer normalizer = normalizers[(i64)step * shape->batch + block_x()];
  const PassedDouble divisor = double_sum(double_of_real(normalizer.top), double_of_real(normalizer.log_sum));
  return double_difference(double_of_real(score), divisor);
}

// Whether a path may come to `state` from two states before.
FUNCTION bool skips_blank(GLOBAL const int* labels, int state) {
  return state % 2 && state > 1 && labels[state / 2] != labels[state / 2 - 1];
}

// Checks a sequence's lengths and labels. The host cannot check them in device memory while a graph is
// recorded.
FUNCTION CtcSequence examine(const CtcShape* shape, GLOBAL const int* labels, GLOBAL const int* label_lengths,
                             GLOBAL const int* input_lengths, bool* is_valid) {
  CtcSequence sequence = {0, label_lengths[block_x()], 0};
  for (int n = 0; n < block_x(); ++n) sequence.first_label += label_lengths[n] > 0 ? label_lengths[n] : 0;
  const int steps = input_lengths[block_x()];
  *is_valid = sequence.labels >= 0 && steps >= 0 && steps <= shape->steps;
  if (!*is_valid || sequence.labels > steps) return sequence;
  *is_valid = sequence.labels <= shape->most_labels;
  if (!*is_valid) return sequence;

  labels += sequence.first_label;
  i64 needed = sequence.labels;
  for (int i = 0; i < sequence.labels; ++i) {
    *is_valid &= (u32)labels[i] < (u32)shape->symbols;
    needed += i > 0 && labels[i] == labels[i - 1];  // A blank must part equal labels.
  }
  if (*is_valid && needed <= steps) sequence.steps = steps;
  return sequence;
}

FUNCTION void link_labels(GLOBAL const int* labels, int count, GLOBAL CtcLink* links) {
  for (int i = thread_index(); i < count; i += kTrellisThreads) {
    CtcLink link = {true, 0};
    for (int other = count - 1; other >= 0; --other) {
      const bool is_equal = labels[other] == labels[i];
      if (is_equal && other > i) link.next = other;
      if (is_equal && other < i) link.is_first = false;
    }
    links[i] = link;
  }
}

KERNEL(kTrellisThreads)(GLOBAL const void* scores, GLOBAL const Normalizer* normalizers,
                        GLOBAL const int* labels, GLOBAL const int* label_lengths,
                        GLOBAL const int* input_lengths, GLOBAL void* costs, GLOBAL CtcSequence* sequences,
                        GLOBAL CtcLink* links, GLOBAL PassedDouble* trellis, CtcShape shape) {
  const int n = block_x();
  bool is_valid;
  const CtcSequence sequence = examine(&shape, labels, label_lengths, input_lengths, &is_valid);
  if (thread_index() == 0) sequences[n] = sequence;
  if (sequence.steps == 0) {
    if (thread_index() == 0) set_element(costs, shape.type, n, is_valid ? 0 : NOT_A_NUMBER);
    return;
  }
  labels += sequence.first_label;
  const int states = 2 * sequence.labels + 1;

  GLOBAL PassedDouble* from = trellis + trellis_row(&shape, n, 0);
  for (int s = thread_index(); s < states; s += kTrellisThreads) from[s] = s == 0 ? 0 : NEVER;
  block_barrier();
  for (int t = 0; t < sequence.steps; ++t) {
    GLOBAL PassedDouble* const to =
        trellis + trellis_row(&shape, n, shape.has_gradients ? 2 + t : (t + 1) % 2);
    for (int s = thread_index(); s < states; s += kTrellisThreads) {
      const PassedDouble before =
          log_sum(from[s], s > 0 ? from[s - 1] : NEVER, skips_blank(labels, s) ? from[s - 2] : NEVER);
      to[s] = double_sum(before, emitted(&shape, scores, normalizers, t, symbol_of_state(labels, s)));
    }
    from = to;
    block_barrier();
  }
  const PassedDouble likelihood = log_sum(from[states - 1], states > 1 ? from[states - 2] : NEVER, NEVER);
  if (thread_index() == 0) set_element(costs, shape.type, n, -real_of_double(likelihood));
  if (!shape.has_gradients) return;

  link_labels(labels, sequence.labels, links + (i64)n * shape.most_labels);
  // `later` is the backward variable of the next step, with that step's emission.
  GLOBAL PassedDouble* later = trellis + trellis_row(&shape, n, sequence.steps % 2);
  for (int s = thread_index(); s < states; s += kTrellisThreads) later[s] = s == states - 1 ? 0 : NEVER;
  block_barrier();
  const PassedDouble total = likelihood == NEVER ? 0 : likelihood;
  for (int t = sequence.steps - 1; t >= 0; --t) {
    GLOBAL PassedDouble* const current = trellis + trellis_row(&shape, n, t % 2);
    GLOBAL PassedDouble* const shares = trellis + trellis_row(&shape, n, 2 + t);
    for (int s = thread_index(); s < states; s += kTrellisThreads) {
      const bool skips = s + 2 < states && skips_blank(labels, s + 2);
      const PassedDouble rest =
          log_sum(later[s], s + 1 < states ? later[s + 1] : NEVER, skips ? later[s + 2] : NEVER);
      const PassedDouble emission = emitted(&shape, scores, normalizers, t, symbol_of_state(labels, s));
      shares[s] = double_of_real(exp_of_difference(double_sum(shares[s], rest), total));
      current[s] = double_sum(rest, emission);
    }
    later = current;
    block_barrier();
  }
}
