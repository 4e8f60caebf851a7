// What the host tells the kernels of this folder.
#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kChannelsOfThread = 4 };
enum { kMergedRuns = 4 };  // How many sorted runs merge_runs.c makes into one.

typedef struct {
  i64 n, c, h, w;
} ImageStrides;

// The image has fewer than 2^31 cells (sampler.h), and as few points are sampled from it.
typedef struct {
  ImageStrides image, samples;
  int batch, channels, height, width;
  int points, points_in_row;
  int type, result_type;
  int has_channels_inside;  // Whether neighbouring threads take neighbouring channels.
} SamplerShape;

// The tensor is packed, as [outer, sources, inner], and becomes [outer, positions, inner].
typedef struct {
  i64 outer, sources, positions, inner;
  int type, result_type;
} AxisShape;
