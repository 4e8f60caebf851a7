// What the host tells pack.c about one tensor, which is seen as lines of channels.
#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kPackThreads = 256, kLineDigits = 5 };

typedef struct {
  Divisor digits[kLineDigits - 1];  // Of a line's number, the fastest first.
  i64 strides[kLineDigits], channel_stride;
  int lines, channels, line_chunks;
  int moves_squares;  // Whether a chunk's worth of neighbouring lines is adjacent and aligned in the source.
  int chunk_bits;     // A block takes 2^chunk_bits chunks of each of its lines.
  Divisor chunk_blocks;  // How many blocks share a line.
  int blocks;
} Packing;
