#include "graph/reduction.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {

graph::NodeRef make_reduction_node(const Descriptor& operation) {
  for (Name name :
       {CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH, CUDNN_ATTR_OPERATION_REDUCTION_GROUP_OFFSET_DESC}) {
    ZDNN_CHECK(!operation.has(name), CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN, "zdnn does not implement ",
               operation.attribute(name).text);
  }
  const auto x = tensors_at(operation, CUDNN_ATTR_OPERATION_REDUCTION_XDESC);
  const auto y = tensors_at(operation, CUDNN_ATTR_OPERATION_REDUCTION_YDESC);
  ZDNN_REQUIRE(x.size() == 1 && y.size() == 1, "a reduction without a subgraph has one input and one output");
  const Descriptor& settings = operation.child(CUDNN_ATTR_OPERATION_REDUCTION_DESC);
  return std::make_shared<graph::ReductionNode>(
      settings.choice<cudnnReduceTensorOp_t>(CUDNN_ATTR_REDUCTION_OPERATOR), x[0], y[0]);
}

}  // namespace zdnn::backend
