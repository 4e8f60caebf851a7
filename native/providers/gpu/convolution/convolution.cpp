// Chooses how a convolution is computed: by the depthwise kernels, as a plain matrix product, or as a
// gathered one.
#include "ops/matmul.hpp"
#include "providers/gpu/convolution/depthwise.hpp"
#include "providers/gpu/convolution/product_views.hpp"
#include "providers/gpu/matmul/packing.hpp"
#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

bool is_pointwise(const Conv& conv) {
  const Window window = simplified(conv.shape().window);
  return conv.groups() == 1 && std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
           return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.src == axis.dst;
         });
}

// A pointwise convolution of packed tensors is a plain matrix product, which a matrix library may take. With
// channels first, that also saves transposing the input. Returns whether it added the convolution.
bool add_as_matmul(PlanBuilder& builder, const Conv& conv) {
  const Tensor &input = conv.first_input(), output = conv.output().tensor;
  const bool has_one_type = conv.src.type() == conv.weights.type() && conv.src.type() == conv.dst.type();
  if (!is_pointwise(conv) || !conv.output().is_plain() || !has_one_type) return false;
  const int64_t images = input.dims()[0], plane = input.dims().from(2).product();
  const auto planes = [&](const Tensor& tensor) {
    return *tensor.reshaped({images, tensor.dims()[1], plane});
  };
  Tensor weights =
      *conv.weights.reshaped(conv.weights.dims().slice(0, 2));  // [written channel, read channel]
  if (conv.direction == ConvDirection::backward_data) weights = weights.transposed(0, 1);

  const bool has_channels_last = conv.src.layout.is_channels_last() && conv.dst.layout.is_channels_last();
  const auto pixels = [&](const Tensor& tensor) {
    return *planes(tensor).transposed(1, 2).reshaped({images * plane, tensor.dims()[1]});
  };
  if (conv.direction == ConvDirection::backward_weights) {
    // A longer sum stays with our own kernels, which are known to slice it.
    constexpr int64_t kLongestSum = 16384;
    if (!has_channels_last || images * plane > kLongestSum) return false;
    matmul(builder, pixels(conv.dst).transposed(0, 1), pixels(conv.src), weights);
    return true;
  }
  if (has_channels_last) {
    matmul(builder, pixels(input), weights.transposed(0, 1), pixels(output));
    return true;
  }
  // Each image is a product of its own, so small planes would leave tiles half empty.
  constexpr int64_t kSmallestPlane = 512;
  const bool suits_chunks = plane * size_of(input.type()) % kChunkBytes == 0;
  if (!input.layout.is_packed() || !output.layout.is_packed() || plane < kSmallestPlane || !suits_chunks)
    return false;
  matmul(builder, weights.with_unit_axis(0), planes(input), planes(output));
  return true;
}

// With channels first, a pointwise convolution's weights' gradient sums along both factors' planes as they
// lie. That is a forward product whose channels are a plane's pixels, and whose taps are the images.
std::optional<Product> product_along_planes(const Profile& profile, const Conv& conv) {
  if (conv.direction != ConvDirection::backward_weights || !is_pointwise(conv)) return std::nullopt;
  const int64_t images = conv.src.dims()[0], plane = conv.src.dims().from(2).product();
  const auto factor = [&](const Tensor& tensor) {
    return tensor.transposed(0, 1).reshaped({1, 1, tensor.dims()[1], 1, 1, images, plane});
  };
  const std::optional<Tensor> source = factor(conv.dst), partner = factor(conv.src);
  if (!source || !partner) return std::nullopt;
  const Product product{ConvDirection::forward, Window({images}, {1}, {images}, {1}, {1}, {0}), *source,
                        *partner};
  const DataType type = factor_type(profile, product);
  if (!is_in_chunks(*source, type) || !is_in_chunks(*partner, type) || obstacle_to(product))
    return std::nullopt;
  return product;
}

Answer<> take_convolution(PlanBuilder& builder, const Conv& conv) {
  const int64_t groups = conv.groups();
  const bool writes_weights = conv.direction == ConvDirection::backward_weights;
  const Product product{conv.direction, conv.shape().window, activations_view(conv.first_input(), groups),
                        writes_weights ? activations_view(conv.dst, groups)
                                       : weights_view(conv.weights, groups, conv.direction)};
  if (suits_depthwise_kernels(conv)) {
    add_depthwise(builder, conv);
    return Done{};
  }
  if (const auto obstacle = obstacle_to(product)) return *obstacle;
  if (add_as_matmul(builder, conv)) return Done{};
  if (const auto along_planes = product_along_planes(profile_of(builder), conv)) {
    const auto as_matrix = [](const Tensor& weights) { return activations_view(weights, 1); };
    produce_product(builder, conv.output(), as_matrix, [&](const Destination& destination) {
      multiply(builder, step_name(conv.direction), *along_planes, destination);
    });
    return Done{};
  }

  const auto as_result = [&](const Tensor& tensor) {
    return writes_weights ? weights_view(tensor, groups, conv.direction) : activations_view(tensor, groups);
  };
  produce_product(builder, conv.output(), as_result, [&](const Destination& destination) {
    multiply(builder, step_name(conv.direction), product, destination);
  });
  return Done{};
}

}  // namespace

void serve_convolution(Provider& provider) { provider.add(take_convolution); }

}  // namespace zdnn::gpu
