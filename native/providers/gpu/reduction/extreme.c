// The least or greatest element of each group, and, unless `indices` is NULL, its first position. Every
// search is for a maximum, once the signs have been cleared or flipped.
//
// A pass over partial results takes their indices in `src_indices`, and has the single form.
#include "providers/gpu/kernel/sweep.h"
#include "providers/gpu/reduction/options.h"

#define NOWHERE 0xffffffffu

KERNEL(kSweepThreads)(GLOBAL const Pack* src, GLOBAL const u32* src_indices, GLOBAL void* dst,
                      GLOBAL u32* indices, Sweep sweep, ExtremeOptions options) {
  TEAM_EXCHANGE(exchange);
  const Walk walk = walk_of(sweep);
  const real_bits kept_bits = ~(real_bits)0 >> options.takes_magnitudes;
  const real_bits flipped_bits = (real_bits)options.seeks_least << (REAL_BITS - 1);
  real best[kResults];
  u32 place[kResults];
  FOR_EACH_RESULT(r) best[r] = -INFINITE, place[r] = NOWHERE;

  NO_UNROLL for (int batch = sweep.batches - 1; batch >= 0; --batch) {
    Pack packs[kBatch];
    load_batch(packs, src, sweep, walk, batch);
    UNROLL for (int i = kBatch - 1; i >= 0; --i) {
      if (!has_pack(sweep, walk, batch, i)) continue;
      const u32 position = position_of(sweep, walk, batch, i);
      real values[kPackSize];
      widen_pack(values, packs[i], sweep.type);
      UNROLL for (int j = kPackSize - 1; j >= 0; --j) {
        const int r = j % kResults;
        const real value = real_of((bits_of_real(values[j]) & kept_bits) ^ flipped_bits);
        const bool wins = displaces(value, best[r], options.propagates_nan);
        best[r] = wins ? value : best[r];
        place[r] = !wins ? place[r] : COLUMNS ? position : position * kPackSize + j;
      }
    }
  }

  real winner[kResults], first_place[kResults];
  FOR_EACH_RESULT(r) winner[r] = best[r];
  combine_in_team(winner, kResults, kLargerOrNan, sweep.team, exchange);
  FOR_EACH_RESULT(r) first_place[r] = real_of(displaces(best[r], winner[r], true) ? place[r] : NOWHERE);
  if (indices) combine_in_team(first_place, kResults, kLowerBits, sweep.team, exchange);
  if (!walk.leads) return;

  const i64 index = result_index(sweep, walk, block_y());
  FOR_EACH_RESULT(r) {
    if (options.takes_magnitudes && winner[r] < 0) winner[r] = 0;
    winner[r] = real_of(bits_of_real(winner[r]) ^ flipped_bits);
    if (!indices) continue;
    u32 found = bits_of_real(first_place[r]);
    // A piece that holds only ignored NaNs must be ignored by the next pass too.
    if (found == NOWHERE && !options.is_last_pass) winner[r] = NOT_A_NUMBER;
    if (!WIDE && src_indices && found != NOWHERE) found = src_indices[offset_of(sweep, walk, found)];
    indices[index * kResults + r] = found == NOWHERE ? 0 : found;
  }
  store_values(dst, options.result_type, index, winner, kResults);
}
