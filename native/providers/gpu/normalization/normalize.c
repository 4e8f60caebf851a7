// Finds each group's statistics, by measuring or by reading them, and then, unless dst is NULL, stores
//
//   dst = (src - mean) inverse_deviation scale + shift
//
// `scale` and `shift` may be NULL. The second sweep runs backwards: the last batch is still in registers, and
// the ones before it are the likeliest to be in a cache.
#include "providers/gpu/normalization/statistics.h"

// The first centre is the mean of a few elements, so that no outlier can pull it far.
FUNCTION void guess_centre(Spread* spread, const Pack* packs, Sweep sweep, Walk walk) {
  enum { kPerPack = kPackSize / kResults, kPacks = kPerPack > 1 ? 1 : kBatch };
  float count = 0;
  UNROLL for (int i = 0; i < kPacks; ++i) {
    float values[kPackSize];
    widen_pack(values, packs[i], sweep.type);
    FOR_EACH_ELEMENT(j) spread->centre[j % kResults] += values[j];
    count += has_pack(sweep, walk, 0, i) ? kPerPack : 0;
  }
  const float share = reciprocal(count);
  FOR_EACH_RESULT(r) spread->centre[r] = finite_or(spread->centre[r] * share, 0);
}

// The spread of the thread's own elements. Leaves the last batch in `packs`.
FUNCTION Spread measure(Pack* packs, GLOBAL const Pack* src, Sweep sweep, Walk walk, bool is_centred) {
  Spread spread = {0, {0}, {0}, {0}};
  NO_UNROLL for (int batch = 0; batch < sweep.batches; ++batch) {
    load_batch(packs, src, sweep, walk, batch);
    if (is_centred && batch == 0) guess_centre(&spread, packs, sweep, walk);
    float squares[kResults] = {0};
    FOR_EACH_PACK(i) {
      if (!has_pack(sweep, walk, batch, i)) continue;
      float values[kPackSize];
      widen_pack(values, packs[i], sweep.type);
      FOR_EACH_ELEMENT(j) {
        const int r = j % kResults;
        const float deviation = values[j] - spread.centre[r];
        spread.sum[r] += deviation;
        squares[r] = fused(deviation, deviation, squares[r]);
      }
      spread.count += kPackSize / kResults;
    }
    FOR_EACH_RESULT(r) spread.squares[r] += squares[r];
    if (is_centred) centre_on_mean(&spread);
  }
  return spread;
}

// How many elements the block's piece has for each result.
FUNCTION float piece_count(Sweep sweep) {
  const u32 rest = sweep.length - block_y() * piece_length(sweep);
  return (float)(rest < piece_length(sweep) ? rest : piece_length(sweep)) * (kPackSize / kResults);
}

FUNCTION void load_parameter(float* values, GLOBAL const void* tensor, int type, i64 index, int count,
                             float absent) {
  fill(values, absent, count);
  if (tensor) load_values(values, tensor, type, index, count);
}

KERNEL(kSweepThreads)(GLOBAL const Pack* src, GLOBAL Pack* dst, GLOBAL const void* scale,
                      GLOBAL const void* shift, ParameterAccess parameters, int source,
                      STATISTICS_PARAMETERS) {
  TEAM_EXCHANGE(exchange);
  const Walk walk = walk_of(sweep);
  const int last_batch = sweep.batches - 1;
  if (stored_epsilon) epsilon = *stored_epsilon;
  Pack packs[kBatch];
  Statistics statistics;
  if (source == kMeasuresStatistics) {
    Spread spread = measure(packs, src, sweep, walk, options.is_centred);
    merge_in_team(&spread, piece_count(sweep), options.is_centred, sweep.team, exchange);
    if (partials) {
      if (walk.leads)
        store_partials(partials, options.partial_plane, result_index(sweep, walk, block_y()), &spread);
      return;
    }
    statistics = statistics_of(&spread, options.is_centred, epsilon);
  } else {
    load_batch(packs, src, sweep, walk, last_batch);
    load_parameter(statistics.mean, mean, kStoredF32, walk.group, kResults, 0);
    float* const inverse = statistics.inverse_deviation;
    load_reals(inverse, source == kReadsVariance ? variance : inverse_deviation, walk.group, kResults);
    if (source == kReadsVariance) FOR_EACH_RESULT(r) inverse[r] = inverse_square_root(inverse[r] + epsilon);
  }

  const u32 outer = quotient(walk.group, parameters.inner),
            inner = walk.group - outer * parameters.inner.value;
  const i64 parameter_index = outer * parameters.outer_stride + inner * parameters.inner_stride;
  const bool varies = !COLUMNS && parameters.varies_with_position;
  float slope[kResults], intercept[kResults];
  load_parameter(slope, varies ? 0 : scale, parameters.type, parameter_index, kResults, 1);
  load_parameter(intercept, varies ? 0 : shift, parameters.type, parameter_index, kResults, 0);
  FOR_EACH_RESULT(r) slope[r] *= statistics.inverse_deviation[r];
  if (source == kMeasuresStatistics) {
    if (!varies)
      block_barrier();  // A statistic may be stored in the place of a parameter that is still being read.
    const Destinations destinations = {mean, inverse_deviation, variance, running_mean, running_variance};
    if (walk.leads) store_statistics(destinations, walk.group, &statistics, options.unbiasing, factor);
    if (!dst) return;
  }

  NO_UNROLL for (int batch = last_batch; batch >= 0; --batch) {
    if (batch != last_batch) load_batch(packs, src, sweep, walk, batch);
    FOR_EACH_PACK(i) {
      float values[kPackSize];
      widen_pack(values, packs[i], sweep.type);
      FOR_EACH_ELEMENT(j) {
        const int r = j % kResults;
        values[j] = fused(values[j] - statistics.mean[r], slope[r], intercept[r]);
      }
      if (varies && has_pack(sweep, walk, batch, i)) {
        const i64 index = parameter_index + position_of(sweep, walk, batch, i);
        float scales[kPackSize], shifts[kPackSize];
        load_parameter(scales, scale, parameters.type, index, kPackSize, 1);
        load_parameter(shifts, shift, parameters.type, index, kPackSize, 0);
        FOR_EACH_ELEMENT(j) values[j] = fused(values[j], scales[j], shifts[j]);
      }
      packs[i] = narrow_pack(values, sweep.type);
    }
    store_batch(dst, packs, sweep, walk, batch);
  }
}
