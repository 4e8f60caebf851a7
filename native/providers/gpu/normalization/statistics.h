// Means and variances in one pass. Sums are taken about a centre that follows the mean, so a large mean costs
// no digits, and what the centre's rounding loses stays in the sum.
#pragma once

#include "providers/gpu/kernel/sweep.h"
#include "providers/gpu/normalization/options.h"

// For each result: the sums of d and of d squared over `count` elements, where d = src - centre.
typedef struct {
  float count, centre[kResults], sum[kResults], squares[kResults];
} Spread;

// The tensors that receive a group's statistics. Each may be NULL.
typedef struct {
  GLOBAL float *mean, *inverse_deviation, *variance, *running_mean, *running_variance;
} Destinations;

FUNCTION float finite_or(float value, float otherwise) {
  return magnitude(value) < INFINITE ? value : otherwise;
}

FUNCTION void move_centre(Spread* spread, int r, float centre) {
  const float step = centre - spread->centre[r], sum = fused(-spread->count, step, spread->sum[r]);
  spread->squares[r] = fused(-step, spread->sum[r] + sum, spread->squares[r]);
  spread->sum[r] = sum;
  spread->centre[r] = centre;
}

FUNCTION void centre_on_mean(Spread* spread) {
  const float share = reciprocal(spread->count);
  FOR_EACH_RESULT(r) {
    move_centre(spread, r, finite_or(fused(spread->sum[r], share, spread->centre[r]), spread->centre[r]));
  }
}

// Gives each member the spread of the team's `count` elements. The whole block must call it.
FUNCTION void merge_in_team(Spread* spread, float count, bool is_centred, Team team, LOCAL float* exchange) {
  if (is_centred) {
    const float share = spread->count * reciprocal(count);
    float centre[kResults];
    FOR_EACH_RESULT(r) centre[r] = spread->centre[r] * share;
    combine_in_team(centre, kResults, kAdd, team, exchange);
    FOR_EACH_RESULT(r) move_centre(spread, r, centre[r]);
    combine_in_team(spread->sum, kResults, kAdd, team, exchange);
  }
  combine_in_team(spread->squares, kResults, kAdd, team, exchange);
  spread->count = count;
}

FUNCTION void store_partials(GLOBAL float* partials, i64 plane, i64 index, const Spread* spread) {
  float counts[kResults];
  fill(counts, spread->count, kResults);
  store_reals(partials + kCountPlane * plane, index, counts, kResults);
  store_reals(partials + kCentrePlane * plane, index, spread->centre, kResults);
  store_reals(partials + kSumPlane * plane, index, spread->sum, kResults);
  store_reals(partials + kSquaresPlane * plane, index, spread->squares, kResults);
}

typedef struct {
  float mean[kResults], variance[kResults], inverse_deviation[kResults];
} Statistics;

FUNCTION Statistics statistics_of(const Spread* spread, bool is_centred, float epsilon) {
  const float share = 1 / spread->count;
  Statistics statistics;
  FOR_EACH_RESULT(r) {
    const float offset = is_centred ? spread->sum[r] * share : 0;
    const float variance = fused(-offset, offset, spread->squares[r] * share);
    statistics.mean[r] = spread->centre[r] + offset;
    statistics.variance[r] = variance < 0 ? 0 : variance;
    statistics.inverse_deviation[r] = 1 / square_root(statistics.variance[r] + epsilon);
  }
  return statistics;
}

FUNCTION void update_average(GLOBAL float* averages, u32 group, const float* latest, float scale,
                             float factor) {
  float average[kResults];
  load_reals(average, averages, group, kResults);
  FOR_EACH_RESULT(r) average[r] = average[r] * (1 - factor) + latest[r] * scale * factor;
  store_reals(averages, group, average, kResults);
}

FUNCTION void store_statistics(Destinations to, u32 group, const Statistics* statistics, float unbiasing,
                               float factor) {
  if (to.mean) store_reals(to.mean, group, statistics->mean, kResults);
  if (to.inverse_deviation) store_reals(to.inverse_deviation, group, statistics->inverse_deviation, kResults);
  if (to.variance) store_reals(to.variance, group, statistics->variance, kResults);
  if (to.running_mean) update_average(to.running_mean, group, statistics->mean, 1, factor);
  if (to.running_variance)
    update_average(to.running_variance, group, statistics->variance, unbiasing, factor);
}

// The parameters with which both measuring kernels end. If `partials` is not NULL, it alone is written.
// Epsilon is `*stored_epsilon` unless that is NULL.
#define STATISTICS_PARAMETERS                                                                          \
  GLOBAL float *partials, GLOBAL float *mean, GLOBAL float *inverse_deviation, GLOBAL float *variance, \
      GLOBAL float *running_mean, GLOBAL float *running_variance, GLOBAL const float *stored_epsilon,  \
      float epsilon, float factor, StatisticsOptions options, Sweep sweep
