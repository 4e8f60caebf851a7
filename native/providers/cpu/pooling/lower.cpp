#include "ops/pooling.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/pooling/pooling.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

struct HostPooling {
  Layout src, dst;
  PoolingShape shape;
};

// The host kernels' view of a pooling: NHWC if `like` is, and else NCHW.
HostPooling on_host(const Pooling& pooling, const Layout& like, const Dims& src, const Dims& dst) {
  const DataType type = scalar_type(like.type);
  const bool channels_last = src[1] > 1 && like.compact(type).is_channels_last();
  const auto layout = [&](const Dims& of) {
    return channels_last ? Layout::channels_last(type, of) : Layout::packed(type, of);
  };
  Window window(src.from(2), dst.from(2), pooling.window, pooling.strides,
                Dims::filled(pooling.window.size(), 1), pooling.pads_before);
  const int unused_axes = 3 - pooling.window.size();
  for (int i = 0; i < pooling.window.size(); ++i) window[unused_axes + i].pad_after = pooling.pads_after[i];
  return {layout(src),
          layout(dst),
          {channels_last ? src[0] : src[0] * src[1], channels_last ? src[1] : 1, window}};
}

Done add_kernel(PlanBuilder& builder, const char* name, const std::vector<Tensor>& inputs,
                const Output& output, const Layout& layout, const HostKernel& kernel) {
  std::vector<Use> uses;
  for (const Tensor& input : inputs) uses.push_back(reads(input));
  builder.produce(output, layout, [&](const Tensor& result) {
    uses.push_back(writes(result));
    builder.kernel(name, uses, kernel);
  });
  return {};
}

Answer<> take_forward(PlanBuilder& builder, const PoolingForward& work) {
  const auto& [pooling, src, dst] = work;
  const HostPooling host = on_host(pooling, src.layout, src.dims(), dst.tensor.dims());
  return add_kernel(builder, "pooling", {builder.as(src, host.src)}, dst, host.dst,
                    pooling_forward_kernel(host.shape, pooling.mode, pooling.propagate_nan, host.src.type));
}

Answer<> take_backward(PlanBuilder& builder, const PoolingBackward& work) {
  const auto& [pooling, src, diff_dst, diff_src] = work;
  const Layout& result = diff_src.tensor.layout;
  const bool is_maximum = pooling.mode == PoolingMode::max;
  const Layout like = is_maximum ? src.layout : result.compact(diff_dst.type());
  const HostPooling host = on_host(pooling, like, result.dims, diff_dst.dims());
  const Tensor gradients = builder.as(diff_dst, host.dst);
  if (is_maximum) {
    return add_kernel(builder, "max pooling backward", {builder.as(src, host.src), gradients}, diff_src,
                      host.src, maximum_backward_kernel(host.shape, pooling.propagate_nan, host.src.type));
  }
  const bool counts_padding = pooling.mode == PoolingMode::average_with_padding;
  return add_kernel(builder, "average pooling backward", {gradients}, diff_src, host.src,
                    average_backward_kernel(host.shape, counts_padding, host.src.type));
}

Answer<> take_taps(PlanBuilder& builder, const PoolingTaps& work) {
  const auto& [pooling, src, taps] = work;
  const HostPooling host = on_host(pooling, src.layout, src.dims(), taps.tensor.dims());
  return add_kernel(builder, "pooling indices", {builder.as(src, host.src)}, taps,
                    host.dst.compact(DataType::s32),
                    maximum_taps_kernel(host.shape, pooling.propagate_nan, host.src.type));
}

Answer<> take_backward_by_taps(PlanBuilder& builder, const PoolingBackwardByTaps& work) {
  const auto& [pooling, taps, diff_dst, diff_src] = work;
  const Layout like = diff_src.tensor.layout.compact(diff_dst.type());
  const HostPooling host = on_host(pooling, like, like.dims, diff_dst.dims());
  return add_kernel(builder, "max pooling backward",
                    {builder.as(taps, host.dst.compact(DataType::s32)), builder.as(diff_dst, host.dst)},
                    diff_src, host.src, taps_backward_kernel(host.shape, host.src.type));
}

}  // namespace

void cpu::serve_pooling(Provider& provider) {
  provider.add(take_forward);
  provider.add(take_backward);
  provider.add(take_taps);
  provider.add(take_backward_by_taps);
}

}  // namespace zdnn
