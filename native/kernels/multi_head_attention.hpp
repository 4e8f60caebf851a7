// The heads of cuDNN's legacy attention layer, between its projections. Scores are computed a block of
// queries at a time, and again in the backward pass, so that they are never stored.
#pragma once

#include "kernels/kernel.hpp"

namespace zdnn {

// Tensors are packed [batch, beam, step, head, feature].
struct HeadsShape {
  int64_t batch, heads;
  int64_t query_beams, key_beams;  // One beam of keys serves all queries, or each has its own.
  int64_t query_steps, key_steps;
  int64_t depth, value_depth;
};

// What may change between runs of one kernel.
struct HeadsSettings {
  double scale;
  int32_t first_step;  // The position in its sequence of the first query that is given.
};

// Both kernels' operands start with these. Lengths are [batch, beam]. A window is the first key of a query
// step and the end of its keys. All four are 32-bit integers. The dropout is a DropoutDraw, or NULL.
enum HeadsOperand {
  kHeadsSettings,
  kHeadsQueryLengths,
  kHeadsKeyLengths,
  kHeadsWindowBegins,
  kHeadsWindowEnds,
  kHeadsDropout,
  kHeadsQueries,
  kHeadsKeys,
  kHeadsValues,
  kHeadsOwnOperands
};

// Own operand: the output. A query that sees no key gives zeros. `type` is f32 or f64.
HostKernel heads_forward_kernel(const HeadsShape& shape, DataType type);
// Own operands: the gradients of the output, the queries, the keys and the values.
HostKernel heads_backward_kernel(const HeadsShape& shape, DataType type);

}  // namespace zdnn
