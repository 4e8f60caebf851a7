// Chooses how a convolution is computed: by the depthwise kernels, as a plain matrix product, or as a
// gathered one.
#include "providers/gpu/convolution/depthwise.hpp"
#include "providers/gpu/convolution/pointwise.hpp"
#include "providers/gpu/convolution/product_views.hpp"
#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

Answer<> take_convolution(PlanBuilder& builder, const Conv& conv) {
  if (suits_depthwise_kernels(conv)) {
    add_depthwise(builder, conv);
    return Done{};
  }
  const int64_t groups = conv.groups();
  const bool writes_weights = conv.direction == ConvDirection::backward_weights;
  const Tensor partner = writes_weights ? activations_view(conv.dst, groups)
                                        : weights_view(conv.weights, groups, conv.direction);
  const Product product{conv.direction, conv.shape().window, activations_view(conv.first_input(), groups),
                        partner};
  if (const auto obstacle = obstacle_to(product)) return *obstacle;
  if (add_if_pointwise(builder, conv)) return Done{};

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
