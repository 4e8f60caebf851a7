// Runs an elementwise program over tensors of any types and strides, in one tiled and threaded pass.
#pragma once

#include <vector>

#include "base/layout.hpp"
#include "kernels/kernel.hpp"
#include "kernels/operators.hpp"

namespace zdnn {

struct Instruction {
  Op op;
  int operands[3] = {-1, -1, -1};  // Earlier instructions.
  int source = 0;                  // load: the input. index: the axis.
  double value = 0;                // constant
  DataType type = DataType::f32;   // cast
};

// Every layout has the same dimensions; an input broadcasts through zero strides.
struct ElementwiseProgram {
  struct Store {
    Layout layout;
    int instruction;
  };

  std::vector<Layout> inputs;
  std::vector<Instruction> code;
  std::vector<Store> outputs;
};

// float, unless a tensor, a cast or an index needs the digits of a double.
DataType arithmetic_type(const ElementwiseProgram& program);

// Operands: the inputs, then the outputs. An output may be an input that has the same layout.
HostKernel elementwise_kernel(const ElementwiseProgram& program);

}  // namespace zdnn
