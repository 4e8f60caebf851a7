// All that kernels know of CUDA. They are otherwise plain C, with the address space of each pointer written
// out, so that another GPU language needs only another version of this file.
#pragma once

#include "providers/gpu/kernel/integers.h"

// Begins the module's one kernel, which always runs in blocks of `threads`. The build gives it its name.
#define KERNEL(threads) extern "C" __attribute__((global, launch_bounds(threads))) void KERNEL_NAME
#define FUNCTION static inline __attribute__((device, always_inline))
#define GLOBAL
#define LOCAL
// In a kernel's body: an array that the block shares.
#define SHARED __attribute__((shared, aligned(16)))
// In a kernel's body: declares `LOCAL char* name`, which has the launch's `shared_bytes`.
#define LAUNCH_SHARED(name) extern SHARED char name[]
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

typedef u32 u32x2 __attribute__((ext_vector_type(2)));
typedef u32 u32x4 __attribute__((ext_vector_type(4)));
typedef float float2 __attribute__((ext_vector_type(2)));
typedef float float4 __attribute__((ext_vector_type(4)));

enum { kWarp = 32 };

FUNCTION int thread_index(void) { return __nvvm_read_ptx_sreg_tid_x(); }
FUNCTION int block_x(void) { return __nvvm_read_ptx_sreg_ctaid_x(); }
FUNCTION int block_y(void) { return __nvvm_read_ptx_sreg_ctaid_y(); }
FUNCTION int block_z(void) { return __nvvm_read_ptx_sreg_ctaid_z(); }
FUNCTION int blocks_x(void) { return __nvvm_read_ptx_sreg_nctaid_x(); }
FUNCTION void block_barrier(void) { __syncthreads(); }

// The value of the lane whose number differs from this one's by `mask`. The whole warp must call it, because
// ZLUDA ignores the mask of members.
FUNCTION u32 bits_of_lane(u32 value, int mask) {
  u32 result;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(mask));
  return result;
}

FUNCTION u32 bits_of(float value) { return __builtin_bit_cast(u32, value); }
FUNCTION float float_of(u32 bits) { return __builtin_bit_cast(float, bits); }
FUNCTION float value_of_lane(float value, int mask) { return float_of(bits_of_lane(bits_of(value), mask)); }

// `dividend` is below 2^31.
FUNCTION u32 quotient(u32 dividend, Divisor divisor) {
  return (__nvvm_mulhi_ui(dividend, divisor.multiplier) + dividend) >> divisor.shift;
}

FUNCTION float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
FUNCTION float magnitude(float value) { return __builtin_fabsf(value); }
FUNCTION float square_root(float value) { return __builtin_sqrtf(value); }
// In these two a NaN loses to a number.
FUNCTION float larger(float a, float b) { return __builtin_fmaxf(a, b); }
FUNCTION float smaller(float a, float b) { return __builtin_fminf(a, b); }

// Within 2 units in the last place.
FUNCTION float power_of_two(float exponent) {
  float result;
  asm("ex2.approx.f32 %0, %1;" : "=f"(result) : "f"(exponent));
  return result;
}

// The same in a quarter of the instructions, with 0 for a subnormal result.
FUNCTION float normal_power_of_two(float exponent) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(exponent));
  return result;
}

// Within 2 units in the last place.
FUNCTION float inverse_square_root(float value) {
  float result;
  asm("rsqrt.approx.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

// Within 2^-22 of the true value for arguments from 0.5 to 2, and else within 2 units in the last place.
FUNCTION float log_base_two(float value) {
  float result;
  asm("lg2.approx.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

// 16-bit floats are stored as integers. A kernel is compiled for a type by its name (f32, f16 or bf16), and
// reaches the functions below through these macros.
#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define STORED(type) JOIN(stored_, type)
#define WIDEN(type, stored) JOIN(widen_, type)(stored)
#define NARROW(type, value) JOIN(narrow_, type)(value)
#define NARROW_PAIR(type, low, high) JOIN(narrow_pair_, type)(low, high)

typedef float stored_f32;
typedef u16 stored_f16;
typedef u16 stored_bf16;

FUNCTION float widen_f32(float stored) { return stored; }
FUNCTION float narrow_f32(float value) { return value; }
FUNCTION float widen_bf16(u16 stored) { return float_of((u32)stored << 16); }

FUNCTION float widen_f16(u16 stored) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
  return value;
}

#define DEFINE_NARROWING(type)                                                    \
  FUNCTION u16 narrow_##type(float value) {                                       \
    u16 stored;                                                                   \
    asm("cvt.rn." #type ".f32 %0, %1;" : "=h"(stored) : "f"(value));              \
    return stored;                                                                \
  }                                                                               \
  FUNCTION u32 narrow_pair_##type(float low, float high) {                        \
    u32 pair;                                                                     \
    asm("cvt.rn." #type "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)); \
    return pair;                                                                  \
  }
DEFINE_NARROWING(f16)
DEFINE_NARROWING(bf16)
