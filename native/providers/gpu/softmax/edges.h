// Lets the `rows` form take rows that are no whole number of packs, such as a vocabulary's 50,257 logits. The
// sweep covers the whole packs inside a row. The elements before and after those are its edges, and the first
// members of the team take one each.
#pragma once

#include "providers/gpu/kernel/sweep.h"

typedef struct {
  bool exists;
  i64 index;
} Edge;

// Moves `walk` to its row's whole packs, and gives the thread's edge. `length` is 0 unless rows are ragged.
FUNCTION Edge split_row(Walk* walk, u32 length) {
  if (!WIDE || COLUMNS || length == 0 || walk->end == 0) return (Edge){false, 0};
  const u64 start = (u64)walk->group * length;
  const u32 before = -(u32)start % kPackSize;
  walk->origin = (start + before) / kPackSize;
  walk->end = (length - before) / kPackSize;
  const u32 place = walk->member < before ? walk->member : walk->member + walk->end * kPackSize;
  return (Edge){block_y() == 0 && place < length, (i64)(start + place)};
}

FUNCTION float load_edge(GLOBAL const Pack* tensor, Edge edge, int type, float absent) {
  if (!edge.exists) return absent;
  return ELEMENT_BITS == 16 ? widen_half(((GLOBAL const u16*)tensor)[edge.index], type)
                            : ((GLOBAL const float*)tensor)[edge.index];
}

FUNCTION void store_edge(GLOBAL Pack* tensor, Edge edge, int type, float value) {
  if (edge.exists) store_values(tensor, ELEMENT_BITS == 16 ? type : kStoredF32, edge.index, &value, 1);
}
