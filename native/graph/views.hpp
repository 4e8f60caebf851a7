// Nodes that rearrange elements. A virtual result is a view, and costs nothing.
#pragma once

#include "graph/node.hpp"

namespace zdnn::graph {

// A logical reshape keeps the row-major order of the elements. The other kind reads x's memory with y's
// strides, which is how cudnn-frontend transposes.
class ReshapeNode : public Node {
 public:
  ReshapeNode(const TensorRef& x, const TensorRef& y, bool is_logical);

  void lower(Lowerer& lowerer) const override;
  bool takes_ragged_tensors() const override { return true; }

  bool is_logical() const { return is_logical_; }

 private:
  bool is_logical_;
};

// Axis i of y is axis order[i] of x.
NodeRef transpose_node(const TensorRef& x, const TensorRef& y, const Dims& order);

// Along each axis, every steps[i]-th index from starts[i] up to but not including limits[i].
NodeRef slice_node(const TensorRef& x, const TensorRef& y, const Dims& starts, const Dims& limits,
                   const Dims& steps);

// The input numbered `in_place`, unless that is -1, already lies where it belongs in y.
NodeRef concatenation_node(const std::vector<TensorRef>& inputs, const TensorRef& y, int64_t axis,
                           int64_t in_place);

}  // namespace zdnn::graph
