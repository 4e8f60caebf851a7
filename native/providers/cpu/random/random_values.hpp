// The values of a random tensor. Each depends on the seed, the offset and its row-major index alone, so
// attention can draw its dropout mask block by block, and again in the backward pass.
#pragma once

#include "ops/random_tensor.hpp"
#include "providers/cpu/common/kernel_tensor.hpp"

namespace zdnn {

struct RandomValues {
  Distribution distribution;
  int64_t fixed_seed = 0;  // Used when there is no `seed`.
  KernelTensor seed, offset;

  void draw(KernelArgs args, int64_t first, int64_t count, float* values) const;
};

}  // namespace zdnn
