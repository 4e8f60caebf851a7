// Types that mean the same to the host's compiler and the device's, for the structures that kernels take.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef __INT64_TYPE__ i64;
typedef __UINT64_TYPE__ u64;

// Division by a number that is known before the launch, as a multiplication and a shift. The host makes one
// with gpu::divisor, and a kernel uses it with quotient.
typedef struct {
  u32 value, multiplier, shift;
} Divisor;
