// What the normalisation kernels are told, besides their Sweep. Host and device share this file.
#pragma once

#include "providers/gpu/kernel/integers.h"

// The planes of a tensor of partial statistics. The sums are of d and d squared, where d = src - centre.
enum { kCountPlane, kCentrePlane, kSumPlane, kSquaresPlane, kStatisticsPlanes };

typedef struct {
  int is_centred;
  i64 partial_plane;  // The number of elements in a plane of the partial statistics that are written.
  float unbiasing;    // Turns the variance into what the running variance takes.
} StatisticsOptions;

// Where a group finds its scale and shift. The groups are numbered [outer, inner]. The strides count what is
// loaded at once: a value for each of the group's results or, for parameters that vary with the position, a
// pack's worth.
typedef struct {
  i64 outer_stride, inner_stride;
  Divisor inner;
  int varies_with_position;
  int type;
} ParameterAccess;

// Where the normalising kernel gets its statistics.
enum { kMeasuresStatistics, kReadsInverseDeviation, kReadsVariance };

// How many of a row's elements a thread of row_gradients.c holds. The short share needs fewer registers,
// and the long one serves the rows that a block could not cover with the short.
enum { kShortRowShare = 16, kLongRowShare = 32 };
