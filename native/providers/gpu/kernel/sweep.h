// A thread's part in a Sweep (sweep_shape.h). COLUMNS picks that form; see packs.h for the other macros.
#pragma once

#include "providers/gpu/kernel/packs.h"
#include "providers/gpu/kernel/team.h"

// A kernel may set BATCH itself, if its launch sizes the teams to match.
#ifndef BATCH
#define BATCH (WIDE ? kWideBatch : kSingleBatch)
#endif

// Element j of a pack belongs to the group's result j % kResults.
enum { kBatch = BATCH, kResults = COLUMNS ? kPackSize : 1 };

#define FOR_EACH_PACK(i) UNROLL for (int i = 0; i < kBatch; ++i)
#define FOR_EACH_ELEMENT(j) UNROLL for (int j = 0; j < kPackSize; ++j)
#define FOR_EACH_RESULT(r) UNROLL for (int r = 0; r < kResults; ++r)
// In a kernel's body: the shared memory for combine_in_team.
#define TEAM_EXCHANGE(name) SHARED real name[kSweepThreads * kResults]

// A thread beyond the last group has that group's numbers and no positions, and joins every barrier.
typedef struct {
  u32 group, outer, inner;
  u32 member;      // The thread's number in its team.
  u32 first, end;  // The thread's first position, and the end of the group's.
  i64 origin;      // The group's first pack.
  bool leads;      // Whether this is the thread that stores the group's results.
} Walk;

FUNCTION u32 piece_length(Sweep sweep) { return sweep.batches * kBatch << sweep.team.bits; }

// For the teams that block number `block` would have.
FUNCTION Walk walk_of_block(Sweep sweep, u32 block) {
  const Team team = sweep.team;
  const u32 below = thread_index() & ((1 << team.shift) - 1), above = thread_index() >> team.shift;
  const u32 group = block * (kSweepThreads >> team.bits) + (above >> team.bits << team.shift) + below;
  const bool has_work = group < sweep.groups;
  Walk walk;
  walk.group = has_work ? group : sweep.groups - 1;
  walk.outer = quotient(walk.group, sweep.inner);
  walk.inner = walk.group - walk.outer * sweep.inner.value;
  walk.member = above & ((1 << team.bits) - 1);
  walk.first = block_y() * piece_length(sweep) + walk.member;
  walk.end = has_work ? sweep.length : 0;
  walk.origin = walk.outer * sweep.outer_stride + (i64)walk.inner * sweep.run.value;
  walk.leads = has_work && walk.member == 0;
  return walk;
}

FUNCTION Walk walk_of(Sweep sweep) { return walk_of_block(sweep, block_x()); }

FUNCTION u32 position_of(Sweep sweep, Walk walk, int batch, int pack) {
  return walk.first + ((u32)(batch * kBatch + pack) << sweep.team.bits);
}

FUNCTION bool has_pack(Sweep sweep, Walk walk, int batch, int pack) {
  return position_of(sweep, walk, batch, pack) < walk.end;
}

FUNCTION i64 offset_of(Sweep sweep, Walk walk, u32 position) {
  const u32 earlier_runs = COLUMNS ? position : quotient(position, sweep.run);
  return walk.origin + ((u64)earlier_runs * sweep.skip + position);
}

// For load_values and store_values, with a count of kResults.
FUNCTION i64 result_index(Sweep sweep, Walk walk, u32 piece) {
  return ((i64)walk.outer * sweep.pieces + piece) * sweep.inner.value + walk.inner;
}

// Nothing here waits for a load, so the whole batch is in flight at once. Packs beyond the end are zero.
FUNCTION void load_batch(Pack* packs, GLOBAL const Pack* tensor, Sweep sweep, Walk walk, int batch) {
  FOR_EACH_PACK(i) {
    const u32 position = position_of(sweep, walk, batch, i);
    packs[i] = (Pack)0;
    if (position < walk.end) packs[i] = tensor[offset_of(sweep, walk, position)];
  }
}

FUNCTION void store_batch(GLOBAL Pack* tensor, const Pack* packs, Sweep sweep, Walk walk, int batch) {
  FOR_EACH_PACK(i) {
    const u32 position = position_of(sweep, walk, batch, i);
    if (position < walk.end) tensor[offset_of(sweep, walk, position)] = packs[i];
  }
}
