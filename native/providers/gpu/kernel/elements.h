// For kernels that take tensors an element at a time. They are compiled once with ELEMENT_BITS=32, for f32,
// f16 and bf16, and once with ELEMENT_BITS=64. A tensor's type (stored_types.h) is an argument.
#pragma once

#include "providers/gpu/kernel/packs.h"
#include "providers/gpu/kernel/spread.h"

// The elementary functions, without copies in the module for printed kernels to call.
#undef EXPORTED
#define EXPORTED FUNCTION
#include "providers/gpu/elementwise/functions/exponentials.h"

FUNCTION real element(GLOBAL const void* tensor, int type, i64 index) {
  real value;
  load_values(&value, tensor, type, index, 1);
  return value;
}

FUNCTION void set_element(GLOBAL void* tensor, int type, i64 index, real value) {
  store_values(tensor, type, index, &value, 1);
}
