#include "graph/block_scaling.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {

graph::NodeRef make_quantize_node(const Descriptor& operation) {
  return graph::quantize_node(tensor_at(operation, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_XDESC),
                              tensor_at(operation, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_SCALE_DESC),
                              tensor_at(operation, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_YDESC),
                              operation.integer(CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_BLOCK_SIZE));
}

// NEG_SCALE announces that scales may be negative. zdnn always keeps their sign.
graph::NodeRef make_dequantize_node(const Descriptor& operation) {
  return graph::dequantize_node(tensor_at(operation, CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_XDESC),
                                tensor_at(operation, CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_SCALE_DESC),
                                tensor_at(operation, CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_YDESC),
                                operation.dims(CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_BLOCK_SIZE));
}

}  // namespace zdnn::backend
