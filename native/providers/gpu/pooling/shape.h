// What the pooling kernels are told. Host and device share this file.
//
// A thread computes one pixel of a bundle of channels, which share all the arithmetic on positions. In the
// wide kernels a bundle is one pack (kernel/packs.h) of an NHWC tensor. In the single ones it is
// kSingleBundle channels at any stride. NCHW counts as one image of N times C channels. The planar kernels
// (halving.h) differ: their bundle is the neighbours in a row of dst that come from one pack of src.
#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kPoolThreads = 256, kSingleBundle = 8, kHalvingSlots = 3 };
enum { kPoolMaximum, kPoolTaps, kPoolAverageWithPadding, kPoolAverageWithoutPadding };

typedef struct {
  int src, dst, taps, pad;
  int padded_end;  // Where the padding after src ends.
  Divisor stride;
  Divisor written;  // The threads along the axis: one for each pixel, bundle or cell that is written.
} PoolAxis;

// Counted in packs.
typedef struct {
  i64 outer;
  u32 pixel, channel;
} PoolStrides;

// Threads are numbered [outer, depth, height, width, inner]. `inner` counts bundles for NHWC, and `outer`
// does for NCHW.
typedef struct {
  PoolStrides src, dst;
  PoolAxis depth, height, width;
  Divisor inner;
  u32 threads, channels;
  int is_planar, mode, propagates_nan, type;
  int has_byte_taps;  // Taps are s8, and else s32. The wide kernels know only s8.
} PoolShape;
