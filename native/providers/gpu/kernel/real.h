// The part of the dialect for functions that are written once for float and double. REAL_BITS picks the type.
#pragma once

#include "providers/gpu/kernel/dialect.h"

// A function that keeps its name in the module, so that a printed kernel can call it.
#define EXPORTED extern "C" __attribute__((device, always_inline, used))

#if REAL_BITS == 32
typedef float real;
typedef u32 real_bits;
enum { kFractionBits = 23, kExponentBias = 127 };
#define FOR_REAL(name) name##_f32
#define REAL_BUILTIN(name) __builtin_##name##f

// Within 1 unit in the last place.
FUNCTION real reciprocal(real value) {
  asm("rcp.approx.f32 %0, %1;" : "=f"(value) : "f"(value));
  return value;
}

// The same in one instruction instead of seven, with 0 for a subnormal argument or result.
FUNCTION real normal_reciprocal(real value) {
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(value));
  return value;
}
#else
typedef double real;
typedef u64 real_bits;
enum { kFractionBits = 52, kExponentBias = 1023 };
#define FOR_REAL(name) name##_f64
#define REAL_BUILTIN(name) __builtin_##name

FUNCTION real reciprocal(real value) { return 1 / value; }
FUNCTION real normal_reciprocal(real value) { return 1 / value; }
#endif

#define INFINITE REAL_BUILTIN(inf)()
#define NOT_A_NUMBER REAL_BUILTIN(nan)("")

FUNCTION real_bits bits_of_real(real value) { return __builtin_bit_cast(real_bits, value); }
FUNCTION real real_of(real_bits bits) { return __builtin_bit_cast(real, bits); }
FUNCTION real fused(real a, real b, real c) { return REAL_BUILTIN(fma)(a, b, c); }
FUNCTION real absolute(real value) { return REAL_BUILTIN(fabs)(value); }
FUNCTION real with_sign_of(real value, real sign) { return REAL_BUILTIN(copysign)(value, sign); }
FUNCTION real nearest_integer(real value) { return REAL_BUILTIN(rint)(value); }
FUNCTION real truncated(real value) { return REAL_BUILTIN(trunc)(value); }
FUNCTION u64 high_product(u64 a, u64 b) { return __nvvm_mulhi_ull(a, b); }
