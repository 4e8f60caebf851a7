// A product of 16-bit factors on the warps' matrix instructions.
//
// A block computes ROWS x COLUMNS sums, a warp PART_ROWS x PART_COLUMNS of them, and a step adds DEPTH terms.
// With ASYNCHRONOUS, copies to shared memory run STAGES - 1 steps ahead. Without it they pass through
// registers, one step ahead.
#include "providers/gpu/matmul/swizzle.h"
#include "providers/gpu/matmul/warp_sums.h"

enum {
  kChunkElements = 8,
  kSourceBytes = ROWS * DEPTH * 2,
  kStageBytes = (ROWS + COLUMNS) * DEPTH * 2,
  kFragmentsDeep = DEPTH / 16,
  // A step's copies are spread between its fragments, unless the very next step needs them.
  kFetchParts = STAGES > 2 ? kFragmentsDeep - 1 : 1,
};

#include "providers/gpu/matmul/factor_reader.h"

FUNCTION LOCAL u32x4* home_of_chunk(LOCAL char* stage, int chunk) {
  const int line_chunks = chunk < kSourceChunks ? kSourceLineChunks : kPartnerLineChunks;
  const int first = swizzled(first_line_of_thread(), first_chunk_of_thread(), line_chunks);
  LOCAL char* tile = stage + (chunk < kSourceChunks ? 0 : kSourceBytes);
  return (LOCAL u32x4*)(tile + moved(first, lines_before(chunk), chunks_before(chunk), line_chunks));
}

// Starts to bring one of `parts` parts of a step's chunks to `stage`.
FUNCTION void start_fetch(const Reader* reader, const Factors* factors, const Step* step, int part, int parts,
                          LOCAL char* stage, u32x4* held) {
  const int begin = kThreadChunks * part / parts, count = kThreadChunks * (part + 1) / parts - begin;
  Chunk chunks[kThreadChunks];
  REPEAT(i, count) chunks[i] = chunk_of_step(reader, factors, step, begin + i);
  if (!ASYNCHRONOUS) {
    REPEAT(i, count) held[begin + i] = contents_of(chunks[i]);
    return;
  }
  // Each change from stores to copies costs a few cycles, so the two are not interleaved.
  REPEAT(i, count) clear_if(!chunks[i].exists, home_of_chunk(stage, begin + i));
  REPEAT(i, count) start_copy_if(chunks[i].exists, home_of_chunk(stage, begin + i), chunks[i].address);
}

// Completes the oldest fetch, which is to `stage`, for the whole block.
FUNCTION void finish_fetch(LOCAL char* stage, const u32x4* held) {
  if (ASYNCHRONOUS) {
    WAIT_FOR_COPIES(STAGES - 2);
  } else {
    REPEAT(i, kThreadChunks) * home_of_chunk(stage, i) = held[i];
  }
  block_barrier();
}

typedef struct {
  u32x4 rows[kRowFragments], columns[kColumnFragments];
} Fragments;

// Loads fragment `index` of a warp's rows or columns, which begin at `first`. A fragment is four 8x8
// matrices: `far_index` and `far_term` say which of them this lane points to.
FUNCTION u32x4 load_fragment(LOCAL const char* tile, int line_chunks, int first, int far_index, int far_term,
                             int index, int depth) {
  const int lane = thread_index() & 7;
  if (SUMS_POSITIONS) {
    const int offset = swizzled(far_term * 8 + lane, first / 8 + far_index, line_chunks);
    return load_matrices_transposed(tile + moved(offset, depth * 16, index * 2, line_chunks));
  }
  const int offset = swizzled(first + far_index * 8 + lane, far_term, line_chunks);
  return load_matrices(tile + moved(offset, index * 16, depth * 2, line_chunks));
}

FUNCTION void load_fragments(Fragments* fragments, LOCAL const char* stage, int depth) {
  const int odd_matrix = thread_index() >> 3 & 1, late_matrix = thread_index() >> 4 & 1;
  REPEAT(i, kRowFragments) {
    fragments->rows[i] =
        load_fragment(stage, kSourceLineChunks, first_row_of_warp(), odd_matrix, late_matrix, i, depth);
  }
  REPEAT(i, kColumnFragments) {
    fragments->columns[i] = load_fragment(stage + kSourceBytes, kPartnerLineChunks, first_column_of_warp(),
                                          late_matrix, odd_matrix, i, depth);
  }
}

RESIDENT_KERNEL(kThreads, RESIDENT)
(GLOBAL const u32x4* source, GLOBAL const u32x4* partner, Factors factors, Grid grid,
 DESTINATION_PARAMETERS) {
  LAUNCH_SHARED(all_shared);
  const Tables tables = tables_in(all_shared, ROWS, COLUMNS);
  LOCAL char* shared = all_shared + TABLES_BYTES(ROWS, COLUMNS);
  const Destination destination = DESTINATION;
  BlockPlace place = place_of_block(&grid, ROWS, COLUMNS);
  int read_stage = 0, written_stage = (STAGES - 1) * kStageBytes;
  Reader reader;
  start_reading(&reader, source, partner, &factors, &grid, &result, &place, shared + written_stage);

  u32x4 held[kThreadChunks];
  NO_UNROLL for (int step = 0; step < STAGES - 1; ++step) {
    if (step == 0 || step < reader.progress.steps) {
      const Step fetched = next_step(&reader, &factors);
      start_fetch(&reader, &factors, &fetched, 0, 1, shared + step * kStageBytes, held);
    }
    if (ASYNCHRONOUS) end_copy_group();
  }
  locate_tile(&tables, &destination, &place, kThreads);
  finish_fetch(shared, held);

  // Each fragment is loaded while the one before it is multiplied, also across the barrier between two steps.
  Sums sums = {};
  Fragments fragments[2];
  load_fragments(&fragments[0], shared, 0);
  NO_UNROLL for (int step = 0; step < reader.progress.steps; ++step) {
    const Step fetched = next_step(&reader, &factors);
    REPEAT(depth, kFragmentsDeep) {
      if (depth == kFragmentsDeep - 1) {
        written_stage = read_stage;
        read_stage = read_stage == (STAGES - 1) * kStageBytes ? 0 : read_stage + kStageBytes;
        finish_fetch(shared + read_stage, held);
      }
      load_fragments(&fragments[(depth + 1) % 2], shared + read_stage, (depth + 1) % kFragmentsDeep);
      if (depth < kFetchParts)
        start_fetch(&reader, &factors, &fetched, depth, kFetchParts, shared + written_stage, held);
      if (ASYNCHRONOUS && depth == kFetchParts - 1) end_copy_group();
      const Fragments* now = &fragments[depth % 2];
      REPEAT(i, kRowFragments) multiply_fragments(sums, i, now->rows[i], now->columns);
    }
  }
  if (ASYNCHRONOUS) WAIT_FOR_COPIES(0);
  store_sums(shared, &tables, &destination, sums);
}
