#include "graph/rotary_embedding.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {

graph::NodeRef make_rope_forward_node(const Descriptor& operation) {
  return graph::rotary_embedding_node({operation.integer(CUDNN_ATTR_OPERATION_ROPE_FWD_ROPE_DIM),
                                       operation.real(CUDNN_ATTR_OPERATION_ROPE_FWD_OUTPUT_SCALE), false},
                                      tensor_at(operation, CUDNN_ATTR_OPERATION_ROPE_FWD_XDESC),
                                      tensor_at(operation, CUDNN_ATTR_OPERATION_ROPE_FWD_FREQSDESC),
                                      tensor_at(operation, CUDNN_ATTR_OPERATION_ROPE_FWD_YDESC));
}

graph::NodeRef make_rope_backward_node(const Descriptor& operation) {
  return graph::rotary_embedding_node({operation.integer(CUDNN_ATTR_OPERATION_ROPE_BWD_ROPE_DIM),
                                       operation.real(CUDNN_ATTR_OPERATION_ROPE_BWD_OUTPUT_SCALE), true},
                                      tensor_at(operation, CUDNN_ATTR_OPERATION_ROPE_BWD_DYDESC),
                                      tensor_at(operation, CUDNN_ATTR_OPERATION_ROPE_BWD_FREQSDESC),
                                      tensor_at(operation, CUDNN_ATTR_OPERATION_ROPE_BWD_DXDESC));
}

}  // namespace zdnn::backend
