// Finds the chunks that a thread brings to its block's tiles of the two factors, one step of the sum at a
// time.
//
// The including file defines ROWS, COLUMNS and DEPTH (of a step), kThreads, kChunkElements and
// SUMS_POSITIONS. A tile is made of lines of chunks. In a sum over positions, a line is one term of the sum
// for every row or column. In a sum over taps and channels, a line is one row's or column's terms.
#pragma once

#include "providers/gpu/matmul/block_place.h"

enum {
#if SUMS_POSITIONS
  kSourceLines = DEPTH,
  kPartnerLines = DEPTH,
  kSourceLineChunks = ROWS / kChunkElements,
  kPartnerLineChunks = COLUMNS / kChunkElements,
  kLineThreads = kThreads / DEPTH > 8 ? kThreads / DEPTH : 8,
  kStepLength = DEPTH,
#else
  kSourceLines = ROWS,
  kPartnerLines = COLUMNS,
  kSourceLineChunks = DEPTH / kChunkElements,
  kPartnerLineChunks = kSourceLineChunks,
  kLineThreads = kSourceLineChunks,
  kStepLength = kSourceLineChunks,
#endif
  // A thread has chunks in every kLineStep-th line, and there every kLineThreads-th chunk.
  kLineStep = kThreads / kLineThreads,
  kSourceDown = kSourceLines / kLineStep,
  kSourceAcross = kSourceLineChunks / kLineThreads,
  kPartnerDown = kPartnerLines / kLineStep,
  kPartnerAcross = kPartnerLineChunks / kLineThreads,
  kSourceChunks = kSourceDown * kSourceAcross,
  kThreadChunks = kSourceChunks + kPartnerDown * kPartnerAcross,
};

FUNCTION int first_line_of_thread(void) { return thread_index() / (u32)kLineThreads; }
FUNCTION int first_chunk_of_thread(void) { return thread_index() % (u32)kLineThreads; }

// A thread's chunks are numbered with the source's first. These say how far one lies from the thread's first.
FUNCTION int lines_before(int chunk) {
  return (chunk < kSourceChunks ? chunk / kSourceAcross : (chunk - kSourceChunks) / kPartnerAcross) *
         kLineStep;
}
FUNCTION int chunks_before(int chunk) {
  return (chunk < kSourceChunks ? chunk % kSourceAcross : (chunk - kSourceChunks) % kPartnerAcross) *
         kLineThreads;
}

// A chunk that does not exist is padding or lies beyond the sum's end. It counts as zeros, and is not read.
typedef struct {
  GLOBAL const u32x4* address;
  bool exists;
} Chunk;

FUNCTION u32x4 contents_of(Chunk chunk) { return chunk.exists ? *chunk.address : (u32x4)(0); }

// What both kinds of sum keep.
typedef struct {
  GLOBAL const u32x4 *source, *partner;
  int next, end;  // This thread's next term, and the end of the block's slice.
  int steps;
} Progress;

FUNCTION Progress start_of_slice(GLOBAL const u32x4* source, GLOBAL const u32x4* partner,
                                 const Factors* factors, const BlockPlace* place, int sum_length) {
  const int begin = place->slice * factors->slice_length;
  Progress progress;
  progress.source = source + batch_offset(place, factors->source_batch_strides);
  progress.partner = partner + batch_offset(place, factors->partner_batch_strides);
  progress.next = begin + (SUMS_POSITIONS ? first_line_of_thread() : first_chunk_of_thread());
  progress.end = least(begin + factors->slice_length, sum_length);
  progress.steps = (progress.end - begin + kStepLength - 1) / (u32)kStepLength;
  return progress;
}

// Each half defines start_reading, next_step and chunk_of_step. Rows and columns beyond the result's are
// zeros. Offsets are unsigned while they are added up, since those of padding may overflow.
#if SUMS_POSITIONS
#include "providers/gpu/matmul/read_by_positions.h"
#else
#include "providers/gpu/matmul/read_by_taps.h"
#endif
