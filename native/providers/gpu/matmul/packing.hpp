// Brings a product's factors into the form that its kernels read: channels, on the last axis, in whole
// aligned chunks.
#pragma once

#include <array>

#include "plan/builder.hpp"

namespace zdnn::gpu {

// Whether the kernels can read the tensor as it is.
bool is_in_chunks(const Tensor& factor, DataType type);

// The factors themselves where they are in chunks of `type`, and else copies whose added channels are zeros.
// At most five of a factor's other axes are longer than 1.
std::array<Tensor, 2> in_chunks(PlanBuilder& builder, std::array<Tensor, 2> factors, DataType type);

// The factor without the repetitions along its axes of stride 0, the last axis apart.
Tensor without_repeats(Tensor factor);

}  // namespace zdnn::gpu
