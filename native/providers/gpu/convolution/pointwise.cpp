#include "providers/gpu/convolution/pointwise.hpp"

#include <algorithm>

#include "ops/matmul.hpp"
#include "providers/gpu/convolution/product_views.hpp"
#include "providers/gpu/matmul/packing.hpp"

namespace zdnn::gpu {
namespace {

bool is_pointwise(const Conv& conv) {
  const Window window = simplified(conv.shape().window);
  return conv.groups() == 1 && std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
           return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.src == axis.dst;
         });
}

// [image, channel, pixel] of a packed tensor.
Tensor planes(const Tensor& tensor) {
  return *tensor.reshaped({tensor.dims()[0], tensor.dims()[1], plane_of(tensor)});
}

// [pixel, channel] of a tensor with channels last.
Tensor pixels(const Tensor& tensor) {
  return *planes(tensor).transposed(1, 2).reshaped({tensor.dims()[0] * plane_of(tensor), tensor.dims()[1]});
}

// [written channel, read channel]
Tensor weights_matrix(const Conv& conv) {
  const Tensor matrix = *conv.weights.reshaped(conv.weights.dims().slice(0, 2));
  return conv.direction == ConvDirection::backward_data ? matrix.transposed(0, 1) : matrix;
}

bool add_with_channels_last(PlanBuilder& builder, const Conv& conv) {
  if (!conv.src.layout.is_channels_last() || !conv.dst.layout.is_channels_last()) return false;
  if (conv.direction != ConvDirection::backward_weights) {
    matmul(builder, pixels(conv.first_input()), weights_matrix(conv).transposed(0, 1),
           pixels(conv.output().tensor));
    return true;
  }
  // A longer sum stays with our own kernels, which are known to slice it.
  constexpr int64_t kLongestSum = 16384;
  if (pixels(conv.src).dims()[0] > kLongestSum) return false;
  matmul(builder, pixels(conv.dst).transposed(0, 1), pixels(conv.src), weights_matrix(conv));
  return true;
}

// Each image is a product of its own, so small planes would leave tiles half empty.
bool add_by_images(PlanBuilder& builder, const Conv& conv) {
  constexpr int64_t kSmallestPlane = 512;
  const int64_t plane = plane_of(conv.src);
  const bool suits_planes = plane >= kSmallestPlane && plane * size_of(conv.src.type()) % kChunkBytes == 0;
  if (!suits_planes || !conv.src.layout.is_packed() || !conv.dst.layout.is_packed()) return false;
  matmul(builder, weights_matrix(conv).with_unit_axis(0), planes(conv.first_input()),
         planes(conv.output().tensor));
  return true;
}

// With channels first, the weights' gradient sums along both factors' planes as they lie. That is a forward
// product whose channels are a plane's pixels, and whose taps are the images.
bool add_gradient_along_planes(PlanBuilder& builder, const Conv& conv) {
  const int64_t images = conv.src.dims()[0];
  const auto factor = [&](const Tensor& tensor) {
    return tensor.transposed(0, 1).reshaped({1, 1, tensor.dims()[1], 1, 1, images, plane_of(tensor)});
  };
  const std::optional<Tensor> source = factor(conv.dst), partner = factor(conv.src);
  if (!source || !partner) return false;
  const Product product{ConvDirection::forward, Window({images}, {1}, {images}, {1}, {1}, {0}), *source,
                        *partner};
  const DataType type = factor_type(profile_of(builder), product);
  if (!is_in_chunks(*source, type) || !is_in_chunks(*partner, type) || obstacle_to(product)) return false;
  const auto as_result = [](const Tensor& weights) { return activations_view(weights, 1); };
  produce_product(builder, conv.output(), as_result, [&](const Destination& destination) {
    multiply(builder, step_name(conv.direction), product, destination);
  });
  return true;
}

}  // namespace

bool add_if_pointwise(PlanBuilder& builder, const Conv& conv) {
  if (!is_pointwise(conv)) return false;
  const bool has_one_type = conv.src.type() == conv.weights.type() && conv.src.type() == conv.dst.type();
  // A matrix library would need a second pass for a tail.
  const bool suits_library = has_one_type && is_kernel_type(conv.src.type()) && conv.output().is_plain();
  if (suits_library && add_with_channels_last(builder, conv)) return true;
  if (conv.direction == ConvDirection::backward_weights) return add_gradient_along_planes(builder, conv);
  return suits_library && add_by_images(builder, conv);
}

}  // namespace zdnn::gpu
