// The heads of cuDNN's legacy attention layer, between its projections. Scores are computed a block of
// queries at a time, and again in the backward pass, so that they are never stored.
#pragma once

#include "ops/multi_head_attention.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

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
