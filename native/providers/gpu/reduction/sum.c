// Two sums of each group, as SumOptions describes them. Every pointer but src may be NULL. `centres` and
// `factors` have a value for each group; the second sum is multiplied by its factor.
//
// A batch's terms are added, then batches, then threads, then pieces, so no chain of additions is long.
#include "providers/gpu/kernel/sweep.h"
#include "providers/gpu/reduction/options.h"

KERNEL(kSweepThreads)(GLOBAL const Pack* src, GLOBAL const Pack* weights, GLOBAL const real* centres,
                      GLOBAL const real* factors, GLOBAL void* first_sums, GLOBAL void* second_sums,
                      Sweep sweep, SumOptions options) {
  TEAM_EXCHANGE(exchange);
  const Walk walk = walk_of(sweep);
  real centre[kResults] = {0}, first[kResults] = {0}, second[kResults] = {0};
  if (centres) load_reals(centre, centres, walk.group, kResults);
  const real_bits kept_bits = ~(real_bits)0 >> options.takes_magnitudes;

  NO_UNROLL for (int batch = 0; batch < sweep.batches; ++batch) {
    Pack packs[kBatch], weight_packs[kBatch] = {0};
    load_batch(packs, src, sweep, walk, batch);
    if (weights) load_batch(weight_packs, weights, sweep, walk, batch);
    real batch_first[kResults] = {0}, batch_second[kResults] = {0};
    FOR_EACH_PACK(i) {
      if (!has_pack(sweep, walk, batch, i)) continue;
      real d[kPackSize], w[kPackSize];
      widen_pack(d, packs[i], sweep.type);
      FOR_EACH_ELEMENT(j) d[j] -= centre[j % kResults];
      FOR_EACH_ELEMENT(j) w[j] = real_of(bits_of_real(d[j]) & kept_bits);
      if (weights) widen_pack(w, weight_packs[i], sweep.type);
      FOR_EACH_ELEMENT(j) {
        // Partial sums, the only tensors that are kept apart, never have 16 bits.
        const real multiplier = ELEMENT_BITS > 16 && options.keeps_apart ? 1 : w[j];
        batch_first[j % kResults] += w[j];
        batch_second[j % kResults] = fused(multiplier, d[j], batch_second[j % kResults]);
      }
    }
    FOR_EACH_RESULT(r) first[r] += batch_first[r], second[r] += batch_second[r];
  }

  if (first_sums) combine_in_team(first, kResults, kAdd, sweep.team, exchange);
  if (second_sums) combine_in_team(second, kResults, kAdd, sweep.team, exchange);
  if (!walk.leads) return;
  const i64 index = result_index(sweep, walk, block_y());
  if (factors) {
    real factor[kResults];
    load_reals(factor, factors, walk.group, kResults);
    FOR_EACH_RESULT(r) second[r] *= factor[r];
  }
  if (options.divisor > 1) FOR_EACH_RESULT(r) first[r] /= (real)options.divisor;
  if (options.takes_root) FOR_EACH_RESULT(r) second[r] = REAL_BUILTIN(sqrt)(second[r]);
  if (first_sums) store_values(first_sums, options.result_type, index, first, kResults);
  if (second_sums) store_values(second_sums, options.result_type, index, second, kResults);
}
