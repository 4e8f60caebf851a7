// Adds up the slices of a product's sums, always in the same order, and stores the result. The partial sums
// are [slice, batch, row, column], with `pitch` floats to a row: a multiple of four.
//
// A block takes ROWS x COLUMNS sums, four to a thread. With a small tile it has several teams, which share
// out the slices.
#include "providers/gpu/matmul/tile_store.h"

enum { kTeamThreads = ROWS * COLUMNS / 4, kTeams = kSummingThreads / kTeamThreads, kAtOnce = 4 };

FUNCTION float4 sum_of_team(GLOBAL const float* first, i64 slice_floats, int slices, int team) {
  float4 sums = (float4)(0);
  int slice = team;
  NO_UNROLL for (; slice + (kAtOnce - 1) * kTeams < slices; slice += kAtOnce * kTeams) {
    float4 parts[kAtOnce];
    REPEAT(i, kAtOnce) parts[i] = *(GLOBAL const float4*)(first + (slice + i * kTeams) * slice_floats);
    sums += (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
  // Reading the last slice again keeps these loads free of branches, so that they overlap.
  float4 rest[kAtOnce - 1];
  REPEAT(i, kAtOnce - 1)
  rest[i] = *(GLOBAL const float4*)(first + least(slice + i * kTeams, slices - 1) * slice_floats);
  REPEAT(i, kAtOnce - 1) sums += slice + i * kTeams < slices ? rest[i] : (float4)(0);
  return sums;
}

KERNEL(kSummingThreads)
(GLOBAL const float* partial_sums, int slices, int pitch, Grid grid, DESTINATION_PARAMETERS) {
  SHARED char shared[TABLES_BYTES(ROWS, COLUMNS)];
  SHARED float staged[STAGED_FLOATS(ROWS, COLUMNS)];
  SHARED float4 sums_of_teams[kTeams][kTeamThreads];
  const Tables tables = tables_in(shared, ROWS, COLUMNS);
  const Destination destination = DESTINATION;
  const BlockPlace place = place_of_block(&grid, ROWS, COLUMNS);
  const u32 team = thread_index() / (u32)kTeamThreads, member = thread_index() % (u32)kTeamThreads;
  const int row = member / (COLUMNS / 4), column = member % (COLUMNS / 4) * 4;

  float4 sums = (float4)(0);
  if (place.first_row + row < result.rows && place.first_column + column < result.columns) {
    const i64 matrix_floats = (i64)result.rows * pitch;
    const i64 matrix = place.batch[0] * grid.inner_batch.value + place.batch[1];
    const i64 offset =
        matrix * matrix_floats + (i64)(place.first_row + row) * pitch + place.first_column + column;
    sums = sum_of_team(partial_sums + offset, matrix_floats * grid.inner_batch.value * grid.outer_batch.value,
                       slices, team);
  }
  locate_tile(&tables, &destination, &place, kSummingThreads);
  if (kTeams > 1) {
    sums_of_teams[team][member] = sums;
    block_barrier();
  }
  if (team == 0) {
    REPEAT(other, kTeams - 1) sums += sums_of_teams[other + 1][member];
    const Lines lines = lines_of(&tables, result.runs_along_rows);
    REPEAT(i, 4) staged[staged_index(&lines, row, column + i)] = sums[i];
  }
  block_barrier();
  if (team == 0) store_staged(staged, &tables, &destination, kTeamThreads);
}
