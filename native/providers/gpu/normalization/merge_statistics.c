// Merges the partial statistics of an earlier pass, whose planes have `src_plane` elements.
#include "providers/gpu/normalization/statistics.h"

FUNCTION void absorb(Spread* spread, Spread part, bool is_centred) {
  if (is_centred) {
    const float share = part.count * reciprocal(spread->count + part.count);
    const float centre = fused(part.centre[0] - spread->centre[0], share, spread->centre[0]);
    move_centre(spread, 0, centre);
    move_centre(&part, 0, centre);
  }
  spread->count += part.count;
  spread->sum[0] += part.sum[0];
  spread->squares[0] += part.squares[0];
}

KERNEL(kSweepThreads)(GLOBAL const float* src, i64 src_plane, STATISTICS_PARAMETERS) {
  TEAM_EXCHANGE(exchange);
  const Walk walk = walk_of(sweep);
  Spread spread = {0, {0}, {0}, {0}};
  NO_UNROLL for (int batch = 0; batch < sweep.batches; ++batch) {
    float parts[kStatisticsPlanes][kBatch];
    UNROLL for (int plane = 0; plane < kStatisticsPlanes; ++plane) {
      load_batch(parts[plane], src + plane * src_plane, sweep, walk, batch);
    }
    FOR_EACH_PACK(i) {
      const Spread part = {
          parts[kCountPlane][i], {parts[kCentrePlane][i]}, {parts[kSumPlane][i]}, {parts[kSquaresPlane][i]}};
      if (has_pack(sweep, walk, batch, i)) absorb(&spread, part, options.is_centred);
    }
  }
  float count = spread.count;
  combine_in_team(&count, 1, kAdd, sweep.team, exchange);
  merge_in_team(&spread, count, options.is_centred, sweep.team, exchange);
  if (!walk.leads) return;
  if (partials)
    return store_partials(partials, options.partial_plane, result_index(sweep, walk, block_y()), &spread);
  const Statistics statistics =
      statistics_of(&spread, options.is_centred, stored_epsilon ? *stored_epsilon : epsilon);
  const Destinations destinations = {mean, inverse_deviation, variance, running_mean, running_variance};
  store_statistics(destinations, walk.group, &statistics, options.unbiasing, factor);
}
