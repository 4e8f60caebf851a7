#include "graph/reduction.hpp"

#include <algorithm>

namespace zdnn::graph {

ReductionNode::ReductionNode(cudnnReduceTensorOp_t kind, const TensorRef& x, const TensorRef& y)
    : Node("reduction", {x}, {y}), kind_(kind) {
  const auto divides = [](int64_t kept, int64_t size) { return size % kept == 0; };
  ZDNN_REQUIRE_SHAPE(
      std::equal(y->dims().begin(), y->dims().end(), x->dims().begin(), x->dims().end(), divides), *x,
      " cannot be reduced to ", *y);
}

void ReductionNode::lower(Lowerer&) const {
  fail(CUDNN_STATUS_NOT_SUPPORTED, {"zdnn does not implement reductions in a graph"});
}

}  // namespace zdnn::graph
