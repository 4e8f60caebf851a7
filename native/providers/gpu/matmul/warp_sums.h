// How a block's ROWS x COLUMNS sums are spread over warps that use the matrix instructions. A warp has
// PART_ROWS x PART_COLUMNS of them. A fragment is 16 rows or columns by 16 terms of the sum, in a warp's
// registers.
#pragma once

#include "providers/gpu/kernel/matrix_units.h"
#include "providers/gpu/matmul/tile_store.h"

enum {
  kWarpsAcross = COLUMNS / PART_COLUMNS,
  kThreads = ROWS / PART_ROWS * kWarpsAcross * kWarp,
  kRowFragments = PART_ROWS / 16,
  kColumnFragments = PART_COLUMNS / 16,
};

typedef float Sums[kRowFragments][kColumnFragments * 2][4];

FUNCTION int first_row_of_warp(void) { return thread_index() / (u32)(kWarp * kWarpsAcross) * PART_ROWS; }
FUNCTION int first_column_of_warp(void) { return thread_index() / (u32)kWarp % kWarpsAcross * PART_COLUMNS; }

// Adds the products of the warp's fragment of rows number `i` with all its fragments of columns.
FUNCTION void multiply_fragments(Sums sums, int i, u32x4 rows, const u32x4* columns) {
  REPEAT(j, kColumnFragments) {
    MULTIPLY_MATRICES(TYPE, sums[i][2 * j], rows, columns[j].xy);
    MULTIPLY_MATRICES(TYPE, sums[i][2 * j + 1], rows, columns[j].zw);
  }
}

FUNCTION int index_of_first_sum(const Lines* lines) {
  return staged_index(lines, first_row_of_warp() + (thread_index() >> 2 & 7),
                      first_column_of_warp() + (thread_index() & 3) * 2);
}

// Stages a lane's four sums of the matrix instruction that is `down` and `across` from the warp's first.
FUNCTION void stage_matrix(LOCAL float* staged, const Lines* lines, int down, int across, const float* sums) {
  LOCAL float* first = staged + index_of_first_sum(lines) + staged_index(lines, down, across);
  REPEAT(half, 2) {
    LOCAL float* pair = first + staged_index(lines, half * 8, 0);
    if (lines->are_columns) {
      REPEAT(k, 2) pair[k * lines->pitch] = sums[2 * half + k];
    } else {
      *(LOCAL float2*)pair = (float2){sums[2 * half], sums[2 * half + 1]};
    }
  }
}

FUNCTION void stage_sums(LOCAL float* staged, const Tables* tables, bool by_columns, Sums sums) {
  const Lines lines = lines_of(tables, by_columns);
  REPEAT(i, kRowFragments)
  REPEAT(j, kColumnFragments * 2) stage_matrix(staged, &lines, i * 16, j * 8, sums[i][j]);
}

// The short way, for a result that is the plain product in the factors' type and runs in whole chunks: the
// sums are rounded before they are staged.
FUNCTION void store_rounded(LOCAL u16* staged, const Tables* tables, GLOBAL u16* output, bool by_columns,
                            Sums sums) {
  enum { kRun = kChunkBytes / 2 };
  Lines lines = lines_of(tables, by_columns);
  lines.pitch = lines.length + kRun;
  LOCAL u16* first = staged + index_of_first_sum(&lines);
  REPEAT(i, kRowFragments) REPEAT(j, kColumnFragments * 2) REPEAT(half, 2) {
    LOCAL u16* pair = first + staged_index(&lines, i * 16 + half * 8, j * 8);
    const u32 rounded = NARROW_PAIR(TYPE, sums[i][j][2 * half], sums[i][j][2 * half + 1]);
    if (by_columns) {
      REPEAT(k, 2) pair[k * lines.pitch] = rounded >> k * 16;
    } else {
      *(LOCAL u32*)pair = rounded;
    }
  }
  block_barrier();
  const u32 line_threads = lines.length / kRun, line_step = kThreads / line_threads;
  const int within = thread_index() % line_threads * kRun, line = thread_index() / line_threads;
  const i64 offset_within = lines.offsets_within[within];
  if (!is_somewhere(offset_within)) return;
  LOCAL const u16* runs = staged + (line * lines.pitch + within);
  LOCAL const i64* offsets = lines.offsets + line;
  REPEAT(i, (int)(lines.count / line_step)) {
    const u32x4 run = *(LOCAL const u32x4*)(runs + i * line_step * lines.pitch);
    const i64 offset = offsets[i * line_step];
    store_if(is_somewhere(offset), (GLOBAL u32x4*)((GLOBAL char*)(output + offset_within) + (u64)offset * 2),
             run);
  }
}

// The whole block calls this when its copies to `shared` are complete.
FUNCTION void store_sums(LOCAL char* shared, const Tables* tables, const Destination* to, Sums sums) {
  const Result* result = to->result;
  block_barrier();
  if (result->run_length == 8 && !result->has_tail && result->type == STORED_TYPE(TYPE)) {
    if (result->runs_along_rows)
      return store_rounded((LOCAL u16*)shared, tables, (GLOBAL u16*)to->output, true, sums);
    return store_rounded((LOCAL u16*)shared, tables, (GLOBAL u16*)to->output, false, sums);
  }
  if (result->runs_along_rows) {
    stage_sums((LOCAL float*)shared, tables, true, sums);
  } else {
    stage_sums((LOCAL float*)shared, tables, false, sums);
  }
  block_barrier();
  store_staged((LOCAL float*)shared, tables, to, kThreads);
}
