#pragma once

#include "providers/gpu/ctc/ctc_shape.h"
#include "providers/gpu/kernel/doubles.h"
#include "providers/gpu/kernel/elements.h"
#include "providers/gpu/kernel/team.h"

// What the softmax needs of one step's logits: the largest, and the logarithm of the sum of exp(logit -
// largest).
typedef struct {
  real top, log_sum;
} Normalizer;

FUNCTION i64 place_of(CtcStrides strides, i64 step, i64 sequence, i64 symbol) {
  return step * strides.step + sequence * strides.sequence + symbol * strides.symbol;
}

FUNCTION real score_of(const CtcShape* shape, GLOBAL const void* scores, int step, int sequence, int symbol) {
  return element(scores, shape->type, place_of(shape->scores, step, sequence, symbol));
}

FUNCTION int symbol_of_state(GLOBAL const int* labels, int state) {
  return state % 2 ? labels[state / 2] : 0;
}

// The trellis is [batch, rows, 2 most_labels + 1]. Two rows take turns to hold the latest variables. If
// gradients are wanted, a row for each step follows.
FUNCTION i64 trellis_row(const CtcShape* shape, i64 sequence, int row) {
  const i64 rows = 2 + (shape->has_gradients ? shape->steps : 0);
  return (sequence * rows + row) * (2 * shape->most_labels + 1);
}
