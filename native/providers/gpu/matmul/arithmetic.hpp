// In which arithmetic factors of any two types are multiplied. Sums of integers must be exact.
#pragma once

#include "plan/builder.hpp"

namespace zdnn::gpu {

enum class Arithmetic {
  floats,   // Sums in f32, of factors in common_type.
  nibbles,  // See multiply_by_nibbles.
  doubles
};

// `terms` is the length of each sum.
Arithmetic arithmetic_for(DataType first, DataType second, int64_t terms);

// f16, bf16 or f32: the narrowest that holds every value of both types.
DataType common_type(DataType first, DataType second);

// For 8-bit integers whose sums outgrow f32: `multiply` is called for each half of the bits of `factor`,
// whose sums do not.
void multiply_by_nibbles(PlanBuilder& builder, const Tensor& factor, const Output& output,
                         FunctionRef<void(const Tensor& nibbles, const Tensor& sums)> multiply);

}  // namespace zdnn::gpu
