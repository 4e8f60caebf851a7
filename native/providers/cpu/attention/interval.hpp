// Bounds on the values of an elementwise expression over a block. They let attention see that a mask hides a
// whole block, or none of it, however the mask was spelt.
#pragma once

#include <limits>

#include "providers/cpu/elementwise/elementwise.hpp"

namespace zdnn {

// Every value is a number in [low, high]. The default stands for anything, NaN included.
struct Interval {
  double low = std::numeric_limits<double>::quiet_NaN(), high = low;

  bool is_known() const { return low <= high; }
  bool is_single() const { return low == high; }
  bool is(double value) const { return low == value && high == value; }
  bool is_true() const { return low > 0 || high < 0; }
  // Whether a float holds each integer in it.
  bool fits_float() const { return low >= -0x1p24 && high <= 0x1p24; }
};

// The smallest interval that holds both.
Interval hull(Interval a, Interval b);

// Bounds for a cast or a unary or binary operator. A mask wins against an unknown operand: -inf plus anything
// is -inf, and 0 times anything is 0.
Interval bound_result(const Instruction& instruction, Interval a, Interval b);

}  // namespace zdnn
