#include "graph/pointwise.hpp"

#include "backend/operations.hpp"
#include "graph/frontend_quirks.hpp"

namespace zdnn::backend {
namespace {

graph::PointwiseSettings settings_of(const Descriptor& operation) {
  const Descriptor& pointwise = operation.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
  return {pointwise.choice<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE),
          compute_type_at(pointwise, CUDNN_ATTR_POINTWISE_MATH_PREC),
          pointwise.flag(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION),
          pointwise.real(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP),
          pointwise.real(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP),
          pointwise.real(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE),
          pointwise.real(CUDNN_ATTR_POINTWISE_ELU_ALPHA),
          pointwise.real(CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA),
          pointwise.real(CUDNN_ATTR_POINTWISE_SWISH_BETA),
          pointwise.integer(CUDNN_ATTR_POINTWISE_AXIS),
          {operation.real(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1),
           operation.real(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2)}};
}

}  // namespace

graph::NodeRef make_pointwise_node(const Descriptor& operation) {
  const graph::PointwiseSettings settings = settings_of(operation);
  const bool backward = graph::is_backward(settings.mode);
  const Name names[] = {
      CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
      backward ? CUDNN_ATTR_OPERATION_POINTWISE_DYDESC : CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
      CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  std::vector<graph::TensorRef> inputs;
  for (int i = 0; i < graph::input_count(settings.mode); ++i)
    inputs.push_back(tensor_at(operation, names[i]));
  const Name output = backward ? CUDNN_ATTR_OPERATION_POINTWISE_DXDESC : CUDNN_ATTR_OPERATION_POINTWISE_YDESC;
  const graph::TensorRef y = tensor_at(operation, output);
  inputs[0] = graph::as_row_maxima(settings, inputs[0], *y);
  return std::make_shared<graph::PointwiseNode>(settings, inputs, y);
}

}  // namespace zdnn::backend
