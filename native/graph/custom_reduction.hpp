#pragma once

#include "graph/graph.hpp"

namespace zdnn::graph {

// A reduction of several tensors in step. A graph of pointwise operations combines two partial results, each
// with one value from every stream, in any order and grouping.
struct CustomReduction {
  struct Stream {
    TensorRef x, y;
    DataType compute;
    int64_t left, right, result;  // The ids of its tensors in the body.
  };

  std::vector<Stream> streams;
  Dims axes;
  std::vector<NodeRef> body;  // Each node comes after those that make its inputs.
};

NodeRef custom_reduction_node(const CustomReduction& reduction);

}  // namespace zdnn::graph
