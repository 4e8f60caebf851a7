// A grouped product on plain multiply-adds, for factors with any strides. A thread has 4 by 8 of a tile's
// sums.
#include "providers/gpu/indexed/grouped_tile.h"

enum { kDepth = 16, kSide = 16, kPartRows = kGroupedRows / kSide, kPartColumns = kGroupedColumns / kSide };

// Brings kDepth terms of `room` lines to `panel`, as [term][room + 1]. What lies outside the factor is 0.
// Neighbouring threads read along whichever axis is contiguous.
FUNCTION void load_panel(LOCAL real* panel, int room, GLOBAL const void* factor, FactorSteps steps,
                         i64 corner, int lines, i64 terms) {
  UNROLL for (int i = 0; i < kDepth * room; i += kGroupedFmaThreads) {
    const u32 place = i + thread_index();
    const int line = steps.depth == 1 ? place / kDepth : place % room;
    const int term = steps.depth == 1 ? place % kDepth : place / room;
    const bool exists = line < lines && term < terms;
    panel[term * (room + 1) + line] =
        exists ? element(factor, steps.type, corner + line * steps.line + term * steps.depth) : 0;
  }
}

KERNEL(kGroupedFmaThreads)(GLOBAL const void* left, GLOBAL const void* right, GLOBAL const i64* bounds,
                           GLOBAL void* result, GroupedShape shape) {
  SHARED real left_panel[kDepth * (kGroupedRows + 1)], right_panel[kDepth * (kGroupedColumns + 1)];
  const Tile tile = tile_of_block(&shape, bounds);
  if (tile.rows == 0) return;
  const int row = thread_index() / kSide, column = thread_index() % kSide;
  real sums[kPartRows][kPartColumns] = {{0}};
  NO_UNROLL for (i64 group = tile.first_group; group < tile.end_group; group += shape.experts) {
    const Terms terms = terms_of(&shape, bounds, group);
    NO_UNROLL for (i64 term = terms.begin; term < terms.end; term += kDepth) {
      load_panel(left_panel, kGroupedRows, left, shape.left,
                 corner_of(shape.left, tile.expert, tile.first_row, term), tile.rows, terms.end - term);
      load_panel(right_panel, kGroupedColumns, right, shape.right,
                 corner_of(shape.right, tile.expert, tile.first_column, term), tile.columns,
                 terms.end - term);
      block_barrier();
      NO_UNROLL for (int k = 0; k < kDepth && row < tile.rows; ++k) {
        LOCAL const real* const a = left_panel + k * (kGroupedRows + 1) + row;
        LOCAL const real* const b = right_panel + k * (kGroupedColumns + 1) + column;
        EACH(i, kPartRows) EACH(j, kPartColumns) sums[i][j] = fused(a[i * kSide], b[j * kSide], sums[i][j]);
      }
      block_barrier();
    }
  }
  EACH(i, kPartRows)
  EACH(j, kPartColumns) store_sum(result, &shape, &tile, row + i * kSide, column + j * kSide, sums[i][j]);
}
