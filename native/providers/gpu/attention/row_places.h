// Where a tensor's rows lie, whether or not it is ragged.
#pragma once

#include "providers/gpu/attention/shape.h"
#include "providers/gpu/kernel/dialect.h"

FUNCTION i64 head_offset(RowSteps steps, GLOBAL const RaggedSpan* spans, int batch, int head) {
  const i64 first = steps.span ? spans[(i64)batch * kMostSpans + steps.span - 1].first : batch * steps.batch;
  return first + (u32)head / (u32)steps.head_group * steps.head;
}

// How many of `declared` tokens have memory.
FUNCTION int tokens_in_batch(RowSteps steps, GLOBAL const RaggedSpan* spans, int batch, int declared) {
  return steps.span ? (int)spans[(i64)batch * kMostSpans + steps.span - 1].tokens : declared;
}
