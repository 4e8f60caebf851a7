// How a launch walks over a packed tensor to reduce it. Host and device share this file.
//
// The tensor is [outer, runs, inner, run], counted in packs (packs.h). `runs` and `run` are reduced, and
// together count the `length` positions of a group, of which there are outer times inner. A team of threads
// takes one group, and loads a batch of packs at a time. A long group is cut into pieces, one for each block
// along y. The results are [outer, pieces, inner].
//
// Kernels come in three forms. In `rows` the elements of a pack lie along `run` and share a result. In
// `columns` they lie along `inner` and have a result each. In `single` a pack is one element.
#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kSweepThreads = 256, kWideBatch = 4, kSingleBatch = 8 };

// The threads of a block whose indices differ only in `bits` neighbouring bits, from `shift` up.
typedef struct {
  int shift, bits;
} Team;

typedef struct {
  i64 outer_stride;
  u32 skip;  // From the end of a group's run to the start of its next.
  Divisor inner, run;
  u32 groups, length, pieces;
  int batches;  // That each thread loads.
  Team team;
  int type;  // From stored_types.h.
} Sweep;
