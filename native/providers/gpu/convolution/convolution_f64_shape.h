// What the host tells convolution_f64.c. The tensors have the axes of matmul/product.hpp, and strides count
// elements.
#pragma once

#include "providers/gpu/matmul/product_shape.h"

enum { kWideTile = 64, kWideDepth = 16, kWideThreads = 256, kWideDigits = kSpatialAxes + 1 };

// Numbers that count through four axes, in row-major order: the positions, or the taps and channels.
typedef struct {
  Divisor digits[kWideDigits];
  int count;
  int spatial_steps[kSpatialAxes];  // How far a step along each spatial axis moves through the source.
  int is_spatial_first;             // The other axis is then the channel, and else the image.
  i64 source_stride;                // Of that other axis.
  i64 strides[kWideDigits];         // In the result for rows, and in the partner for terms.
} Counting;

// A row and a term read the source at (origin + their steps) / spacing, if that is a whole number.
typedef struct {
  Counting rows, terms;
  Divisor spacings[kSpatialAxes];
  int origins[kSpatialAxes], spaced_sizes[kSpatialAxes];
  i64 source_strides[kSpatialAxes];
  int columns, slice_length;
  i64 partner_column_stride, result_column_stride, slice_stride;
  i64 source_group_stride, partner_group_stride, result_group_stride;
} WideProduct;
