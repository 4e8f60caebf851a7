#include "providers/cpu/convolution/routes.hpp"

namespace zdnn {
namespace {

constexpr DataType kDouble = DataType::f64;

Layout channels_last(const Tensor& tensor) { return Layout::channels_last(kDouble, tensor.dims()); }

// [tap..., group], for weights of [group, 1, tap...].
Layout taps_first(const Dims& dims) {
  return Layout::packed(kDouble, dims, Dims::iota(dims.size()).from(1).joined({0}));
}

// In the backward direction, the two kinds of channel change places.
Tensor weights_for_backward_data(PlanBuilder& builder, const Conv& conv) {
  const Tensor grouped = conv.weights.split(0, conv.groups());
  const Dims order = Dims{0, 2}.joined(Dims::iota(grouped.rank()).from(3)).joined({1});
  return builder.as(grouped, Layout::packed(kDouble, grouped.dims(), order));
}

}  // namespace

void conv_in_double(PlanBuilder& builder, const Conv& conv) {
  const ConvShape shape = conv.shape();
  const Layout weights = shape.is_depthwise() ? taps_first(conv.weights.dims()) : channels_last(conv.weights);
  const Tensor first = builder.as(conv.first_input(), channels_last(conv.first_input()));
  const auto emit = [&](const char* name, const Tensor& second, const Layout& result,
                        const HostKernel& kernel) {
    builder.produce(conv.output(), result, [&](const Tensor& written) {
      builder.kernel(name, {reads(first), reads(second), writes(written)}, kernel);
    });
  };
  switch (conv.direction) {
    case ConvDirection::forward:
      return emit("convolution f64", builder.as(conv.weights, weights), channels_last(conv.dst),
                  conv_forward_f64(shape));
    case ConvDirection::backward_data:
      return emit(
          "convolution backward data f64",
          shape.is_depthwise() ? builder.as(conv.weights, weights) : weights_for_backward_data(builder, conv),
          channels_last(conv.src), conv_backward_data_f64(shape));
    case ConvDirection::backward_weights:
      return emit("convolution backward weights f64", builder.as(conv.dst, channels_last(conv.dst)), weights,
                  conv_backward_weights_f64(shape));
  }
}

}  // namespace zdnn
