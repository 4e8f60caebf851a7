// Turns expression trees into the flat programs that elementwise kernels run.
#pragma once

#include "plan/expr.hpp"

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

struct CompiledMap {
  ElementwiseProgram program;
  std::vector<Tensor> inputs;  // Broadcast to the destination's dimensions.
};

CompiledMap compile_map(const std::vector<Output>& outputs);

// `tensor` with the rank of `dims`, which it must broadcast to.
Tensor with_rank_of(const Tensor& tensor, const Dims& dims);

bool reads_buffer(const Expr& expr, int buffer);

}  // namespace zdnn
