// For kernels that keep a few sums in double although their tensors may be f32. These also run on a device
// without f64, where a PassedDouble holds bits: so assign it no constant but 0, and use only these functions,
// real_of_double, and == for an infinity.
#pragma once

#include "providers/gpu/kernel/packs.h"

#if HAS_F64
FUNCTION double double_of_real(real value) { return value; }
FUNCTION double double_sum(double a, double b) { return a + b; }
FUNCTION double double_difference(double a, double b) { return a - b; }
FUNCTION bool is_less(double a, double b) { return a < b; }
FUNCTION bool is_nan_double(double a) { return a != a; }
FUNCTION u64 bits_of_double(double a) { return BIT_CAST(u64, a); }
FUNCTION double double_of_bits(u64 bits) { return BIT_CAST(double, bits); }
#else
#include "providers/gpu/kernel/software_doubles.h"

FUNCTION u64 bits_of_double(PassedDouble a) { return a; }
FUNCTION PassedDouble double_of_bits(u64 bits) { return bits; }
#endif
