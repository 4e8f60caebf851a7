#pragma once

#include "providers/gpu/kernel/dialect.h"

// How many of `count` ascending keys are below `key`.
FUNCTION int count_below(GLOBAL const u64* keys, int count, u64 key) {
  int low = 0, high = count;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (keys[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}
