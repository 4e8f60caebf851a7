#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kF64Tile = 64, kF64Threads = 256 };

// `line` steps through the rows of the left factor, or through the columns of the right one.
typedef struct {
  i64 batch, line, depth;
} F64Strides;

typedef struct {
  F64Strides left, right;
  i64 rows, columns, depth;
} F64Shape;
