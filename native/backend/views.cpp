#include "graph/views.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {

graph::NodeRef make_reshape_node(const Descriptor& operation) {
  return std::make_shared<graph::ReshapeNode>(
      tensor_at(operation, CUDNN_ATTR_OPERATION_RESHAPE_XDESC),
      tensor_at(operation, CUDNN_ATTR_OPERATION_RESHAPE_YDESC),
      operation.integer(CUDNN_ATTR_OPERATION_RESHAPE_MODE) == CUDNN_RESHAPE_LOGICAL);
}

graph::NodeRef make_transpose_node(const Descriptor& operation) {
  return graph::transpose_node(tensor_at(operation, CUDNN_ATTR_OPERATION_TRANSPOSE_XDESC),
                               tensor_at(operation, CUDNN_ATTR_OPERATION_TRANSPOSE_YDESC),
                               operation.dims(CUDNN_ATTR_OPERATION_TRANSPOSE_PERMUTATION));
}

graph::NodeRef make_slice_node(const Descriptor& operation) {
  const graph::TensorRef x = tensor_at(operation, CUDNN_ATTR_OPERATION_SLICE_XDESC);
  const Dims steps = operation.has(CUDNN_ATTR_OPERATION_SLICE_STRIDES)
                         ? operation.dims(CUDNN_ATTR_OPERATION_SLICE_STRIDES)
                         : Dims::filled(x->rank(), 1);
  return graph::slice_node(x, tensor_at(operation, CUDNN_ATTR_OPERATION_SLICE_YDESC),
                           operation.dims(CUDNN_ATTR_OPERATION_SLICE_START_INDICES),
                           operation.dims(CUDNN_ATTR_OPERATION_SLICE_LIMIT_INDICES), steps);
}

graph::NodeRef make_concatenation_node(const Descriptor& operation) {
  return graph::concatenation_node(tensors_at(operation, CUDNN_ATTR_OPERATION_CONCAT_INPUT_DESCS),
                                   tensor_at(operation, CUDNN_ATTR_OPERATION_CONCAT_OUTPUT_DESC),
                                   operation.integer(CUDNN_ATTR_OPERATION_CONCAT_AXIS),
                                   operation.integer(CUDNN_ATTR_OPERATION_CONCAT_INPLACE_INDEX));
}

}  // namespace zdnn::backend
