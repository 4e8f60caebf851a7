// A batch of matrix products in f64, with a packed result. A block sums one tile, and a thread 4 by 4 of it.
#include "providers/gpu/f64_matmul/product_shape.h"
#include "providers/gpu/kernel/dialect.h"

enum { kDepth = 16, kPart = 4, kSide = kF64Tile / kPart };

typedef double Panel[kDepth][kF64Tile + 1];

// Neighbouring threads read along whichever axis is contiguous. What lies outside the factor is 0.
FUNCTION void load_panel(LOCAL Panel panel, GLOBAL const double* first, F64Strides strides, i64 lines,
                         i64 depth) {
  UNROLL for (int i = 0; i < kDepth * kF64Tile; i += kF64Threads) {
    const u32 place = i + thread_index();
    const int line = strides.depth == 1 ? place / kDepth : place % kF64Tile;
    const int k = strides.depth == 1 ? place % kDepth : place / kF64Tile;
    panel[k][line] = line < lines && k < depth ? first[line * strides.line + k * strides.depth] : 0;
  }
}

KERNEL(kF64Threads)(GLOBAL const double* left, GLOBAL const double* right, GLOBAL double* result,
                    F64Shape shape) {
  SHARED Panel left_panel, right_panel;
  const u32 row_tiles = (shape.rows - 1) / kF64Tile + 1, column_tiles = (shape.columns - 1) / kF64Tile + 1;
  const i64 batch = block_x() / column_tiles / row_tiles;
  const i64 top = (i64)(block_x() / column_tiles % row_tiles) * kF64Tile,
            first_column = (i64)(block_x() % column_tiles) * kF64Tile;
  const int row = thread_index() / kSide, column = thread_index() % kSide;
  left += batch * shape.left.batch + top * shape.left.line;
  right += batch * shape.right.batch + first_column * shape.right.line;

  double sums[kPart][kPart] = {{0}};
  for (i64 done = 0; done < shape.depth; done += kDepth) {
    load_panel(left_panel, left + done * shape.left.depth, shape.left, shape.rows - top, shape.depth - done);
    load_panel(right_panel, right + done * shape.right.depth, shape.right, shape.columns - first_column,
               shape.depth - done);
    block_barrier();
    NO_UNROLL for (int k = 0; k < kDepth && done + k < shape.depth; ++k) {
      UNROLL for (int i = 0; i < kPart; ++i) {
        UNROLL for (int j = 0; j < kPart; ++j) sums[i][j] +=
            left_panel[k][row + i * kSide] * right_panel[k][column + j * kSide];
      }
    }
    block_barrier();
  }
  UNROLL for (int i = 0; i < kPart; ++i) {
    UNROLL for (int j = 0; j < kPart; ++j) {
      const i64 m = top + row + i * kSide, n = first_column + column + j * kSide;
      if (m < shape.rows && n < shape.columns)
        result[(batch * shape.rows + m) * shape.columns + n] = sums[i][j];
    }
  }
}
