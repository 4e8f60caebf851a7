// What a forward pooling thread has found in its windows so far, for each channel of its bundle.
#pragma once

#include "providers/gpu/pooling/bundles.h"

typedef struct {
  real result[kBundle];
  real squares[kBundle];  // For a maximum. Their sum is the cheapest record of whether there was a NaN.
  int tap[kBundle];
} Findings;

FUNCTION bool adds_up(int mode) { return mode != kPoolMaximum && mode != kPoolTaps; }

FUNCTION Findings nothing_found(int mode) {
  Findings found;
  FOR_EACH_CHANNEL(c)
  found.result[c] = adds_up(mode) ? 0 : -INFINITE, found.squares[c] = 0, found.tap[c] = -1;
  return found;
}

FUNCTION void absorb(Findings* found, int c, real value, int tap, int mode, bool propagates_nan) {
  if (mode == kPoolMaximum) {
    found->result[c] = larger_real(found->result[c], value);
    found->squares[c] = fused(value, value, found->squares[c]);
  } else if (mode == kPoolTaps) {
    const bool wins = displaces(value, found->result[c], propagates_nan);
    found->result[c] = wins ? value : found->result[c];
    found->tap[c] = wins ? tap : found->tap[c];
  } else {
    found->result[c] += value;
  }
}

// The last step of a maximum.
FUNCTION void restore_nans(Findings* found, bool propagates_nan) {
  FOR_EACH_CHANNEL(c) {
    if (propagates_nan && found->squares[c] != found->squares[c]) found->result[c] = NOT_A_NUMBER;
  }
}
