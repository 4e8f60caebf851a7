// The softmax's Normalizer for each step of each sequence, a warp to each.
#include "providers/gpu/ctc/ctc.h"

KERNEL(kSpreadThreads)(GLOBAL const void* scores, GLOBAL Normalizer* normalizers, CtcShape shape) {
  const Team warp = {0, 5};
  FOR_EACH_ITEM_OF_WARP(row, (i64)shape.steps * shape.batch) {
    const int step = row / shape.batch, sequence = row % shape.batch, lane = thread_index() % kWarp;
    real top = -INFINITE, sum = 0;
    for (int k = lane; k < shape.symbols; k += kWarp)
      top = larger_real(top, score_of(&shape, scores, step, sequence, k));
    combine_in_team(&top, 1, kLargerOrNan, warp, 0);
    for (int k = lane; k < shape.symbols; k += kWarp)
      sum += FOR_REAL(exp)(score_of(&shape, scores, step, sequence, k) - top);
    combine_in_team(&sum, 1, kAdd, warp, 0);
    if (lane == 0) normalizers[row] = (Normalizer){top, FOR_REAL(log)(sum)};
  }
}
