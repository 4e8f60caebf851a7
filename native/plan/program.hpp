// Turns expression trees into the flat programs that the elementwise kernel runs.
#pragma once

#include "kernels/elementwise.hpp"
#include "plan/expr.hpp"

namespace zdnn {

struct CompiledMap {
  ElementwiseProgram program;
  std::vector<Tensor> inputs;  // Broadcast to the destination's dimensions.
};

CompiledMap compile_map(const std::vector<Output>& outputs);

// `tensor` with the rank of `dims`, which it must broadcast to.
Tensor with_rank_of(const Tensor& tensor, const Dims& dims);

bool reads_buffer(const Expr& expr, int buffer);

}  // namespace zdnn
