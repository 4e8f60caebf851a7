// How a kernel reads and writes the tensors of a Result, whose types are known only at run time, and its
// tail.
#pragma once

#include "providers/gpu/matmul/block_place.h"

// The parameters that every kernel which stores a result ends with, and the same as a Destination.
#define DESTINATION_PARAMETERS                                                                        \
  GLOBAL char *output, GLOBAL const char *residual, GLOBAL const char *bias, float alpha, float beta, \
      Result result
#define DESTINATION {output, residual, bias, alpha, beta, &result}

typedef struct {
  GLOBAL char* output;
  GLOBAL const char *residual, *bias;
  float alpha, beta;
  const Result* result;
} Destination;

enum { kStored_f32 = kStoredF32, kStored_f16 = kStoredF16, kStored_bf16 = kStoredBf16 };
#define STORED_TYPE(type) ((int)JOIN(kStored_, type))

FUNCTION float load_one(GLOBAL const char* tensor, i64 offset, int type) {
  if (type == kStoredF32) return ((GLOBAL const float*)tensor)[offset];
  const u16 stored = ((GLOBAL const u16*)tensor)[offset];
  return type == kStoredF16 ? widen_f16(stored) : widen_bf16(stored);
}

FUNCTION void store_one(GLOBAL char* tensor, i64 offset, int type, float value) {
  if (type == kStoredF32) {
    ((GLOBAL float*)tensor)[offset] = value;
  } else {
    ((GLOBAL u16*)tensor)[offset] = type == kStoredF16 ? narrow_f16(value) : narrow_bf16(value);
  }
}

FUNCTION float4 load_four(GLOBAL const char* tensor, i64 offset, int type) {
  if (type == kStoredF32) return *(GLOBAL const float4*)(tensor + offset * 4);
  const u32x2 pairs = *(GLOBAL const u32x2*)(tensor + offset * 2);
  float4 values;
  REPEAT(i, 4) {
    const u16 stored = pairs[i / 2] >> i % 2 * 16;
    values[i] = type == kStoredF16 ? widen_f16(stored) : widen_bf16(stored);
  }
  return values;
}

FUNCTION void store_four(GLOBAL char* tensor, i64 offset, int type, float4 values) {
  if (type == kStoredF32) {
    *(GLOBAL float4*)(tensor + offset * 4) = values;
    return;
  }
  u32x2 pairs;
  REPEAT(i, 2) {
    const float low = values[2 * i], high = values[2 * i + 1];
    pairs[i] = type == kStoredF16 ? narrow_pair_f16(low, high) : narrow_pair_bf16(low, high);
  }
  *(GLOBAL u32x2*)(tensor + offset * 2) = pairs;
}

FUNCTION float through_tail(const Destination* to, float sum, float residual, float bias) {
  const Result* result = to->result;
  if (result->product_type != kStoredF32) {
    sum = result->product_type == kStoredF16 ? widen_f16(narrow_f16(sum)) : widen_bf16(narrow_bf16(sum));
  }
  const float value = multiply_add(to->beta, residual, sum * to->alpha) + bias;
  if (result->floor_kind == kNoFloor) return value;
  return result->floor_kind == kFloorKeepsNan && value != value ? value : larger(value, result->floor);
}

// Adding -0 changes nothing, not even the sign of a zero.
FUNCTION float bias_at(const Destination* to, i64 offset) {
  return to->result->has_bias ? load_one(to->bias, offset, to->result->bias_type) : -0.0f;
}

// A run is `width` adjacent elements: one or four.
FUNCTION float4 residuals_at(const Destination* to, i64 offset, int width) {
  const int type = to->result->type;
  if (!to->result->has_residual) return (float4)(-0.0f);
  return width == 1 ? (float4)(load_one(to->residual, offset, type)) : load_four(to->residual, offset, type);
}

FUNCTION void store_run(GLOBAL char* tensor, i64 offset, int type, int width, float4 values) {
  if (width == 1) {
    store_one(tensor, offset, type, values.x);
  } else {
    store_four(tensor, offset, type, values);
  }
}
