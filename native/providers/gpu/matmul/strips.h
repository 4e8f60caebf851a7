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
