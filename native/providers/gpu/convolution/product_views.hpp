// A convolution's tensors with the axes of matmul/product.hpp. The groups are the inner batch.
#pragma once

#include "providers/gpu/matmul/product.hpp"

namespace zdnn::gpu {

// The number of pixels, or of taps.
inline int64_t plane_of(const Tensor& tensor) { return tensor.dims().from(2).product(); }

// [outer, inner, spatial...] with three spatial axes.
inline Tensor with_three_spatial_axes(Tensor tensor) {
  while (tensor.rank() < 2 + kSpatialAxes) tensor = tensor.with_unit_axis(2);
  return tensor;
}

// From [image, channel, spatial...] to [1, group, image, spatial x 3, channel].
inline Tensor activations_view(const Tensor& tensor, int64_t groups) {
  return with_three_spatial_axes(tensor).split(1, groups).permuted({1, 0, 3, 4, 5, 2}).with_unit_axis(0);
}

// From [K, C, taps...] to what the direction's product reads or writes.
inline Tensor weights_view(const Tensor& weights, int64_t groups, ConvDirection direction) {
  const Dims order = direction == ConvDirection::forward         ? Dims{0, 1, 3, 4, 5, 2}
                     : direction == ConvDirection::backward_data ? Dims{0, 2, 3, 4, 5, 1}
                                                                 : Dims{0, 3, 4, 5, 2, 1};
  return with_three_spatial_axes(weights).split(0, groups).permuted(order).with_unit_axis(0);
}

inline const char* step_name(ConvDirection direction) {
  return direction == ConvDirection::forward         ? "convolution"
         : direction == ConvDirection::backward_data ? "convolution backward data"
                                                     : "convolution backward weights";
}

}  // namespace zdnn::gpu
