// How the elementwise kernel works through a program, tile by tile.
#pragma once

#include "kernels/elementwise.hpp"

namespace zdnn {

struct Schedule {
  // Chains (kernels/operator_chain.hpp) exist for float alone.
  Schedule(const ElementwiseProgram& program, bool use_chains);

  // For each instruction.
  std::vector<int> registers;
  std::vector<int> continued;       // The operator whose result it takes over in a chain, or -1.
  std::vector<char> is_read_whole;  // If not, kUniformLength copies of a single number will do.

  int register_count;
  // The instructions to evaluate: a chain is listed by its last.
  std::vector<int> once, each_tile;
  int widest_input = 0;  // The one worth prefetching.
};

}  // namespace zdnn
