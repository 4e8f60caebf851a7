// Cheap operators in a row, on values that stay in registers. One at a time, each would cost a pass over
// the tile.
#pragma once

#include "kernels/operators.hpp"

namespace zdnn {

// value = op(value, operand), or op(operand, value) if `swapped`.
struct ChainLink {
  Op op;
  bool swapped;
  const float* operand;  // NULL for a unary operator.
  bool is_uniform;       // The operand is one number, repeated kUniformLength times.
};

inline constexpr int kLongestChain = 16;
inline constexpr int kUniformLength = 128;

// Memory that the caller needs next, as many elements as the chain has. The arithmetic hides the wait for it.
struct Upcoming {
  const char* first;
  int64_t element_size;
};

bool can_chain(Op op, bool swapped);

// y may be x or one of the operands.
void apply_chain(const ChainLink* links, int length, const float* x, float* y, int64_t count, Upcoming input,
                 Upcoming output);

}  // namespace zdnn
