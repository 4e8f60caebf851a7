#include "graph/experts.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {

graph::NodeRef make_experts_node(const Descriptor& operation) {
  const auto mode =
      operation.choice<cudnnMoeGroupedMatmulMode_t>(CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MODE);
  const bool routes = mode != CUDNN_MOE_GROUPED_MATMUL_MODE_NONE,
             scatters = mode == CUDNN_MOE_GROUPED_MATMUL_MODE_SCATTER;
  return graph::experts_node({
      mode,
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_DESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_WEIGHT_DESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_OUTPUT_DESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC),
      routes ? tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC) : nullptr,
      scatters ? tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_KS_DESC) : nullptr,
      scatters ? operation.integer(CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOP_K) : 1,
  });
}

graph::NodeRef make_experts_backward_node(const Descriptor& operation) {
  return graph::experts_backward_node(
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_TOKEN_DESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_DOUTPUT_DESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_FIRST_TOKEN_OFFSET_DESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_DWEIGHT_DESC));
}

}  // namespace zdnn::backend
