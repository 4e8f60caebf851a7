// The rectangles of positions that the patch kernels work on, and the patches of source under them.
#pragma once

#include "providers/gpu/matmul/block_place.h"

enum {
  kHalo = kPatchTaps - 1,
  kPatchPitch = kPatchWidth + kHalo,  // In pixels.
  kPixelBytes = kPatchChunks * kChunkBytes,
};

typedef struct {
  int strip, top, left;
} Rectangle;

FUNCTION Rectangle rectangle_at(const Strips* strips, u32 number, int height) {
  Rectangle rectangle;
  rectangle.left = take_digit(&number, strips->tiles_across) * kPatchWidth;
  rectangle.top = take_digit(&number, strips->tiles_down) * height;
  rectangle.strip = number;
  return rectangle;
}

typedef struct {
  int image, y, x;
} Pixel;

FUNCTION Pixel pixel_in(const Strips* strips, const Rectangle* rectangle, int down, int across) {
  u32 images_before = rectangle->left + across;
  const int x = take_digit(&images_before, strips->period);
  const Pixel pixel = {rectangle->strip + (int)images_before, rectangle->top + down, x};
  return pixel;
}

// In three dimensions each position along the depth counts as an image.
typedef struct {
  u32 image, depth;
} Plane;

FUNCTION Plane plane_of(const Factors* factors, u32 image) {
  const u32 depth = take_digit(&image, factors->axes[0].positions);
  const Plane plane = {image, depth};
  return plane;
}

// The source's plane under the window's first tap, which may lie in the padding.
FUNCTION int first_source_depth(const Factors* factors, Plane plane) {
  return plane.depth * factors->axes[0].stride + factors->axes[0].origin;
}
