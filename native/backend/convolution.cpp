#include "graph/convolution.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {
namespace {

struct Attributes {
  ConvDirection direction;
  Name settings, x, w, y, alpha, beta;
};

Attributes attributes_of(Kind kind) {
  switch (kind) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return {ConvDirection::forward,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return {ConvDirection::backward_data,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
    default:
      return {ConvDirection::backward_weights,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};
  }
}

Dims per_spatial_axis(const Descriptor& settings, Name name, int64_t least) {
  const Dims values = settings.dims(name);
  const int64_t axes = settings.integer(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS);
  const char* text = settings.attribute(name).text;
  ZDNN_REQUIRE(values.size() == axes, text, " is ", values, ", but CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS is ",
               axes);
  for (int64_t value : values) {
    ZDNN_REQUIRE(value >= least, text, " is ", values, "; none may be below ", least);
    ZDNN_SUPPORTED(value <= INT32_MAX, text, " is ", values, "; each must fit in 31 bits");
  }
  return values;
}

ConvGeometry geometry_of(const Descriptor& settings) {
  return {per_spatial_axis(settings, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 1),
          per_spatial_axis(settings, CUDNN_ATTR_CONVOLUTION_DILATIONS, 1),
          per_spatial_axis(settings, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 0),
          per_spatial_axis(settings, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 0),
          settings.integer(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION};
}

}  // namespace

void check_convolution(const Descriptor& convolution) { geometry_of(convolution); }

std::optional<Dims> convolved_dims(const Descriptor& operation, const Dims& x, const Dims& w) {
  const ConvGeometry geometry = geometry_of(operation.child(attributes_of(operation.kind()).settings));
  if (x.size() != geometry.strides.size() + 2) return std::nullopt;
  return conv_dst_dims(geometry, x, "a convolution's overridden input", w, "its filter");
}

graph::NodeRef make_convolution_node(const Descriptor& operation) {
  const Attributes names = attributes_of(operation.kind());
  return graph::convolution_node({names.direction, geometry_of(operation.child(names.settings)),
                                  tensor_at(operation, names.x), tensor_at(operation, names.w),
                                  tensor_at(operation, names.y), operation.real(names.alpha),
                                  operation.real(names.beta)});
}

}  // namespace zdnn::backend
