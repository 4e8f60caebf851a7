// The gradient of a softmax, or of its logarithm. One sweep finds a group's total, and a second stores.
//
// Groups in several pieces take two launches. The first has no diff_src, and writes each piece's `totals`.
// The second reads them in the place of its first sweep.
#include "providers/gpu/softmax/edges.h"
#include "providers/gpu/softmax/exponential.h"

FUNCTION float gradient_of(float result, float gradient, float total, bool takes_logarithm) {
  return takes_logarithm ? gradient - exponential(result) * total : result * (gradient - total);
}

KERNEL(kSweepThreads)(GLOBAL const Pack* dst, GLOBAL const Pack* diff_dst, GLOBAL Pack* diff_src,
                      GLOBAL float* totals, Sweep sweep, u32 ragged_length, int takes_logarithm) {
  TEAM_EXCHANGE(exchange);
  Walk walk = walk_of(sweep);
  const Edge edge = split_row(&walk, ragged_length);
  const int last_batch = sweep.batches - 1;
  const bool reads_pieces = diff_src && totals;
  float total[kResults] = {0};
  if (reads_pieces) {
    NO_UNROLL for (u32 piece = walk.member; piece < sweep.pieces; piece += 1 << sweep.team.bits) {
      float part[kResults];
      load_reals(part, totals, result_index(sweep, walk, piece), kResults);
      FOR_EACH_RESULT(r) total[r] += part[r];
    }
  }
  const float at_edge = load_edge(dst, edge, sweep.type, 0),
              edge_gradient = load_edge(diff_dst, edge, sweep.type, 0);
  if (!reads_pieces) total[0] = edge_gradient * (takes_logarithm ? 1 : at_edge);
  Pack packs[kBatch], gradient_packs[kBatch];
  float values[kPackSize], gradients[kPackSize];
  NO_UNROLL for (int batch = reads_pieces ? last_batch : 0; batch <= last_batch; ++batch) {
    load_batch(packs, dst, sweep, walk, batch);
    load_batch(gradient_packs, diff_dst, sweep, walk, batch);
    if (reads_pieces) break;
    float part[kResults] = {0};
    FOR_EACH_PACK(i) {
      widen_pack(values, packs[i], sweep.type);
      widen_pack(gradients, gradient_packs[i], sweep.type);
      FOR_EACH_ELEMENT(j) part[j % kResults] += gradients[j] * (takes_logarithm ? 1 : values[j]);
    }
    FOR_EACH_RESULT(r) total[r] += part[r];
  }

  combine_in_team(total, kResults, kAdd, sweep.team, exchange);
  if (!diff_src) {
    if (walk.leads) store_reals(totals, result_index(sweep, walk, block_y()), total, kResults);
    return;
  }

  store_edge(diff_src, edge, sweep.type, gradient_of(at_edge, edge_gradient, total[0], takes_logarithm));
  NO_UNROLL for (int batch = last_batch; batch >= 0; --batch) {
    if (batch != last_batch) {
      load_batch(packs, dst, sweep, walk, batch);
      load_batch(gradient_packs, diff_dst, sweep, walk, batch);
    }
    FOR_EACH_PACK(i) {
      widen_pack(values, packs[i], sweep.type);
      widen_pack(gradients, gradient_packs[i], sweep.type);
      if (takes_logarithm) {
        FOR_EACH_ELEMENT(j) values[j] = gradient_of(values[j], gradients[j], total[j % kResults], true);
      } else {
        FOR_EACH_ELEMENT(j) values[j] = gradient_of(values[j], gradients[j], total[j % kResults], false);
      }
      packs[i] = narrow_pack(values, sweep.type);
    }
    store_batch(diff_src, packs, sweep, walk, batch);
  }
}
