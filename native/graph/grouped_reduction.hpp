#pragma once

#include "graph/node.hpp"

namespace zdnn::graph {

// Reduces each group of the rows of x, [1, row, feature], to y, [group, 1, feature or 1]. The offsets are as
// in a mixture of experts. A group without rows gives 0.
NodeRef grouped_reduction_node(cudnnReduceTensorOp_t kind, const TensorRef& x, const TensorRef& offsets,
                               const TensorRef& y);

}  // namespace zdnn::graph
