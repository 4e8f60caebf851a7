#pragma once

#include "graph/node.hpp"
#include "ops/rotary_embedding.hpp"

namespace zdnn::graph {

// As in ops/rotary_embedding.hpp. A width of 0 stands for all features.
NodeRef rotary_embedding_node(const Rotation& rotation, const TensorRef& x, const TensorRef& angles,
                              const TensorRef& y);

}  // namespace zdnn::graph
