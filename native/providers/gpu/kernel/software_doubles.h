// IEEE 754 doubles in integer instructions, for an OpenCL device that has no f64. A PassedDouble holds the
// bits. Results are rounded to even, as the hardware's would be; only a NaN's sign and payload may differ.
#pragma once

#include "providers/gpu/kernel/real.h"

#define DOUBLE_SIGN 0x8000000000000000ul
#define DOUBLE_INFINITY 0x7ff0000000000000ul
#define DOUBLE_NAN 0x7ff8000000000000ul
#define DOUBLE_ONE 0x3ff0000000000000ul
#define DOUBLE_WITHOUT_FRACTION 0x4330000000000000ul  // 2^52, from which every double is a whole number.

FUNCTION PassedDouble absolute_double(PassedDouble a) { return a & ~DOUBLE_SIGN; }
FUNCTION PassedDouble negated_double(PassedDouble a) { return a ^ DOUBLE_SIGN; }
FUNCTION bool is_nan_double(PassedDouble a) { return absolute_double(a) > DOUBLE_INFINITY; }
FUNCTION bool is_finite_double(PassedDouble a) { return absolute_double(a) < DOUBLE_INFINITY; }
FUNCTION bool are_unordered(PassedDouble a, PassedDouble b) { return is_nan_double(a) || is_nan_double(b); }

// An integer that is ordered as the doubles are. Both zeros have the same.
FUNCTION i64 rank_of(PassedDouble a) { return a & DOUBLE_SIGN ? -(i64)absolute_double(a) : (i64)a; }

FUNCTION bool is_less(PassedDouble a, PassedDouble b) {
  return !are_unordered(a, b) && rank_of(a) < rank_of(b);
}

FUNCTION bool are_equal(PassedDouble a, PassedDouble b) {
  return !are_unordered(a, b) && rank_of(a) == rank_of(b);
}

// The magnitude digits * 2^exponent. The lowest digit is set if anything was dropped below it, which is all
// that rounding needs to know.
typedef struct {
  u64 digits;
  int exponent;
} Magnitude;

FUNCTION Magnitude magnitude_of(PassedDouble a) {
  const u64 leading_one = 1ul << 52;
  const int biased = absolute_double(a) >> 52;
  return (Magnitude){a % leading_one + (biased ? leading_one : 0), max(biased, 1) - 1075};
}

// With its leading digit in the highest bit.
FUNCTION Magnitude normalized(Magnitude a) {
  const int zeros = clz(a.digits | 1);
  return (Magnitude){a.digits << zeros, a.exponent - zeros};
}

FUNCTION u64 shifted_down(u64 digits, int places) {
  const u64 kept = places < 64 ? digits >> places : 0;
  return kept | (kept << min(places, 63) != digits);
}

FUNCTION PassedDouble rounded_to_double(u64 sign, Magnitude exact) {
  exact = normalized(exact);
  const int biased = exact.exponent + 63 + 1023;
  const u64 digits = shifted_down(exact.digits, max(1 - biased, 0));
  const u64 kept = digits >> 11, dropped = digits & 0x7ff;
  // The leading digit adds one to the exponent, and so does a carry out of the fraction.
  const u64 size = ((u64)(max(biased, 1) - 1) << 52) + kept + (dropped + kept % 2 > 0x400);
  return sign | (exact.digits == 0 ? 0 : biased > 2046 ? DOUBLE_INFINITY : size);
}

FUNCTION PassedDouble double_of_integer(i64 value) {
  return rounded_to_double(value < 0 ? DOUBLE_SIGN : 0, (Magnitude){abs(value), 0});
}

FUNCTION PassedDouble double_of_real(float value) {
  const u32 bits = bits_of(value), leading_one = 1 << 23;
  const u64 sign = (u64)(bits >> 31) << 63;
  const int biased = bits >> 23 & 0xff;
  if (biased == 0xff) return sign | (bits % leading_one ? DOUBLE_NAN : DOUBLE_INFINITY);
  return rounded_to_double(
      sign, (Magnitude){bits % leading_one + (biased ? leading_one : 0), max(biased, 1) - 150});
}

FUNCTION PassedDouble double_sum(PassedDouble a, PassedDouble b) {
  const bool a_leads = absolute_double(a) >= absolute_double(b), subtracts = (a ^ b) >> 63;
  const PassedDouble high = a_leads ? a : b, low = a_leads ? b : a;
  if (!is_finite_double(high)) return subtracts && !is_finite_double(low) ? DOUBLE_NAN : high;
  const int room = 10;  // For the digits that decide the rounding.
  const Magnitude large = magnitude_of(high), small = magnitude_of(low);
  const u64 term = shifted_down(small.digits << room, large.exponent - small.exponent);
  const u64 digits = (large.digits << room) + (subtracts ? -term : term);
  return rounded_to_double((digits ? high : a & b) & DOUBLE_SIGN, (Magnitude){digits, large.exponent - room});
}

FUNCTION PassedDouble double_difference(PassedDouble a, PassedDouble b) {
  return double_sum(a, negated_double(b));
}

FUNCTION PassedDouble double_product(PassedDouble a, PassedDouble b) {
  const u64 sign = (a ^ b) & DOUBLE_SIGN;
  if (!is_finite_double(a) || !is_finite_double(b))
    return are_unordered(a, b) || rank_of(a) == 0 || rank_of(b) == 0 ? DOUBLE_NAN : sign | DOUBLE_INFINITY;
  const Magnitude x = normalized(magnitude_of(a)), y = normalized(magnitude_of(b));
  const u64 digits = high_product(x.digits, y.digits) | (x.digits * y.digits != 0);
  return rounded_to_double(sign, (Magnitude){digits, x.exponent + y.exponent + 64});
}

FUNCTION PassedDouble double_quotient(PassedDouble a, PassedDouble b) {
  const u64 sign = (a ^ b) & DOUBLE_SIGN;
  const bool overflows = !is_finite_double(a) || rank_of(b) == 0;
  const bool vanishes = !is_finite_double(b) || rank_of(a) == 0;
  if (are_unordered(a, b) || (overflows && vanishes)) return DOUBLE_NAN;
  if (overflows || vanishes) return sign | (overflows ? DOUBLE_INFINITY : 0);
  const int places = 56;  // The first may be 0; then come 53, one to round by, and one for the remainder.
  const Magnitude x = normalized(magnitude_of(a)), y = normalized(magnitude_of(b));
  const u64 divisor = y.digits >> 1;
  u64 digits = 0, remainder = x.digits >> 1;
  NO_UNROLL for (int place = 0; place < places; ++place) {
    const bool fits = remainder >= divisor;
    digits = 2 * digits + fits;
    remainder = 2 * (remainder - (fits ? divisor : 0));
  }
  return rounded_to_double(sign,
                           (Magnitude){digits | (remainder != 0), x.exponent - y.exponent - places + 1});
}

// As fmod.
FUNCTION PassedDouble double_remainder(PassedDouble a, PassedDouble b) {
  if (!is_finite_double(a) || is_nan_double(b) || rank_of(b) == 0) return DOUBLE_NAN;
  if (absolute_double(a) < absolute_double(b)) return a;
  const Magnitude x = magnitude_of(a), y = magnitude_of(b);
  u64 remainder = x.digits % y.digits;
  NO_UNROLL for (int place = y.exponent; place < x.exponent; ++place) {
    remainder = 2 * remainder - (2 * remainder >= y.digits ? y.digits : 0);
  }
  return rounded_to_double(a & DOUBLE_SIGN, (Magnitude){remainder, y.exponent});
}

// Each digit of the root takes two more of the square's.
FUNCTION PassedDouble double_square_root(PassedDouble a) {
  if (rank_of(a) == 0 || a == DOUBLE_INFINITY) return a;
  if (is_nan_double(a) || a & DOUBLE_SIGN) return DOUBLE_NAN;
  const int places = 56;
  const Magnitude x = normalized(magnitude_of(a));
  const int is_odd = x.exponent & 1;
  u64 square = x.digits >> is_odd, root = 0, remainder = 0;
  NO_UNROLL for (int place = 0; place < places; ++place, square <<= 2) {
    remainder = 4 * remainder + (square >> 62);
    const bool fits = remainder > 4 * root;
    remainder -= fits ? 4 * root + 1 : 0;
    root = 2 * root + fits;
  }
  return rounded_to_double(0, (Magnitude){root | (remainder != 0), (x.exponent + is_odd) / 2 + 32 - places});
}

FUNCTION PassedDouble nearest_whole_double(PassedDouble a) {
  const PassedDouble size = absolute_double(a), limit = DOUBLE_WITHOUT_FRACTION;
  return size < limit ? double_difference(double_sum(size, limit), limit) | (a & DOUBLE_SIGN) : a;
}

FUNCTION PassedDouble floor_of_double(PassedDouble a) {
  const PassedDouble nearest = nearest_whole_double(a);
  return is_less(a, nearest) ? double_difference(nearest, DOUBLE_ONE) : nearest;
}

// Rounds to even and saturates at `highest` or `lowest`. NaN gives 0.
FUNCTION i64 integer_of_double(PassedDouble a, i64 lowest, i64 highest) {
  const Magnitude whole = magnitude_of(nearest_whole_double(a));
  if (is_nan_double(a) || whole.digits == 0) return 0;
  if (whole.exponent + 53 > 63) return a & DOUBLE_SIGN ? lowest : highest;
  const i64 size = whole.exponent < 0 ? whole.digits >> -whole.exponent : whole.digits << whole.exponent;
  return clamp(a & DOUBLE_SIGN ? -size : size, lowest, highest);
}
