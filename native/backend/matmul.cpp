#include "graph/matmul.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {

graph::NodeRef make_matmul_node(const Descriptor& operation) {
  const int64_t irregular = operation.integer(CUDNN_ATTR_OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT);
  ZDNN_REQUIRE(irregular >= 0, "the irregularly strided batch count of a matmul must not be negative");
  ZDNN_SUPPORTED(irregular <= 1, "zdnn does not implement irregularly strided batches in a matmul");
  return std::make_shared<graph::MatmulNode>(graph::Matmul{
      tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_ADESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_BDESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_CDESC),
      optional_tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC),
      optional_tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC),
      optional_tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC),
      operation.child(CUDNN_ATTR_OPERATION_MATMUL_DESC).real(CUDNN_ATTR_MATMUL_PADDING_VALUE),
  });
}

}  // namespace zdnn::backend
