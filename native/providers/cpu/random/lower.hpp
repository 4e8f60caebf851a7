#pragma once

#include "providers/cpu/common/operand_list.hpp"
#include "providers/cpu/random/random_values.hpp"

namespace zdnn {

inline RandomValues random_values_of(const RandomTensor& random, OperandList& operands) {
  return {random.distribution, random.fixed_seed, operands.input(random.seed), operands.input(random.offset)};
}

}  // namespace zdnn
