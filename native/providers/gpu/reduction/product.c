// The product of each group. It is taken in f64, where partial products seldom overflow.
#include "providers/gpu/kernel/sweep.h"

KERNEL(kSweepThreads)(GLOBAL const Pack* src, GLOBAL real* dst, Sweep sweep, int skips_zeros) {
  TEAM_EXCHANGE(exchange);
  const Walk walk = walk_of(sweep);
  real product = 1;
  NO_UNROLL for (int batch = 0; batch < sweep.batches; ++batch) {
    Pack factors[kBatch];
    load_batch(factors, src, sweep, walk, batch);
    FOR_EACH_PACK(i) {
      if (has_pack(sweep, walk, batch, i) && !(skips_zeros && factors[i] == 0)) product *= factors[i];
    }
  }
  combine_in_team(&product, 1, kMultiply, sweep.team, exchange);
  if (walk.leads) dst[result_index(sweep, walk, block_y())] = product;
}
