#pragma once

#include "graph/graph.hpp"

namespace zdnn::graph {

// Pointwise operations and reductions work on padded copies of ragged tensors. This replaces those that
// cudnn-frontend puts around attention's backward pass, sum(dO * O) and the conversion of dQ, with nodes that
// need no copies.
Graph with_ragged_rows_in_place(const Graph& graph);

}  // namespace zdnn::graph
