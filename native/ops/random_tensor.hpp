#pragma once

#include "kernels/random_values.hpp"
#include "ops/operand_list.hpp"

namespace zdnn {

struct RandomTensor {
  Distribution distribution;
  int64_t fixed_seed = 0;
  Tensor seed, offset;  // Single elements, or empty.

  RandomValues for_kernel(OperandList& operands) const {
    return {distribution, fixed_seed, operands.input(seed), operands.input(offset)};
  }
};

// Fills dst, in row-major order, with the values from index `first` on.
void draw_random(PlanBuilder& builder, const RandomTensor& random, int64_t first, const Output& dst);

}  // namespace zdnn
