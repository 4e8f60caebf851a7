#include "ops/pooling.hpp"

#include "base/status.hpp"
#include "ops/pooling_device.hpp"
#include "ops/reduction.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

struct HostPooling {
  Layout src, dst;
  PoolingShape shape;
};

// The kernels lay out the padding that the windows cover, so it must be in proportion to the tensors.
void require_modest_padding(const Pooling& pooling, const Dims& src, const Dims& dst) {
  for (int i = 0; i < pooling.window.size(); ++i) {
    const double reach = (dst[i + 2] - 1.0) * pooling.strides[i] + pooling.window[i];
    const double most = 1024 + 8.0 * (src[i + 2] + dst[i + 2]);
    ZDNN_SUPPORTED(reach <= most && pooling.pads_before[i] <= most, "a pooling of ", src, " to ", dst,
                   " with window ", pooling.window, ", strides ", pooling.strides, " and padding ",
                   pooling.pads_before, " lies almost wholly in its padding");
  }
}

// The host kernels' view of a pooling: NHWC if `like` is, and else NCHW.
HostPooling on_host(const Pooling& pooling, const Layout& like, const Dims& src, const Dims& dst) {
  require_modest_padding(pooling, src, dst);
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

void add_kernel(PlanBuilder& builder, const char* name, const std::vector<Tensor>& inputs,
                const Output& output, const Layout& layout, const HostKernel& kernel) {
  std::vector<Use> uses;
  for (const Tensor& input : inputs) uses.push_back(reads(input));
  builder.produce(output, layout, [&](const Tensor& result) {
    uses.push_back(writes(result));
    builder.kernel(name, uses, kernel);
  });
}

// Whether one window covers each image exactly.
bool is_global(const Pooling& pooling, const Dims& src, const Dims& dst) {
  return pooling.window == src.from(2) && dst.from(2).product() == 1 &&
         pooling.pads_before == Dims::filled(pooling.window.size(), 0);
}

}  // namespace

void pooling_forward(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Output& dst) {
  if (is_global(pooling, src.dims(), dst.tensor.dims())) {
    const Reduction::Kind kind = pooling.mode == PoolingMode::max ? Reduction::max : Reduction::mean;
    return reduce(builder, {kind, pooling.propagate_nan}, src, dst);
  }
  require_modest_padding(pooling, src.dims(), dst.tensor.dims());
  if (!builder.engine().is_host && pooling_forward_on_device(builder, pooling, src, dst)) return;
  const HostPooling host = on_host(pooling, src.layout, src.dims(), dst.tensor.dims());
  add_kernel(builder, "pooling", {builder.as(src, host.src)}, dst, host.dst,
             pooling_forward_kernel(host.shape, pooling.mode, pooling.propagate_nan, host.src.type));
}

void pooling_backward(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Tensor& diff_dst,
                      const Output& diff_src) {
  require_modest_padding(pooling, diff_src.tensor.dims(), diff_dst.dims());
  const Layout& result = diff_src.tensor.layout;
  const bool is_maximum = pooling.mode == PoolingMode::max;
  if (!is_maximum && is_global(pooling, result.dims, diff_dst.dims())) {
    const Layout shares = diff_dst.layout.compact(scalar_type(diff_dst.type()));
    return builder.store(diff_src, builder.computed(shares, diff_dst / Expr(pooling.window.product())));
  }
  if (!builder.engine().is_host && pooling_backward_on_device(builder, pooling, src, diff_dst, diff_src))
    return;
  const Layout like = is_maximum ? src.layout : result.compact(diff_dst.type());
  const HostPooling host = on_host(pooling, like, result.dims, diff_dst.dims());
  const Tensor gradients = builder.as(diff_dst, host.dst);
  if (is_maximum) {
    return add_kernel(builder, "max pooling backward", {builder.as(src, host.src), gradients}, diff_src,
                      host.src, maximum_backward_kernel(host.shape, pooling.propagate_nan, host.src.type));
  }
  const bool counts_padding = pooling.mode == PoolingMode::average_with_padding;
  add_kernel(builder, "average pooling backward", {gradients}, diff_src, host.src,
             average_backward_kernel(host.shape, counts_padding, host.src.type));
}

void find_taps(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Output& taps) {
  const HostPooling host = on_host(pooling, src.layout, src.dims(), taps.tensor.dims());
  add_kernel(builder, "pooling indices", {builder.as(src, host.src)}, taps, host.dst.compact(DataType::s32),
             maximum_taps_kernel(host.shape, pooling.propagate_nan, host.src.type));
}

void pooling_backward_by_taps(PlanBuilder& builder, const Pooling& pooling, const Tensor& taps,
                              const Tensor& diff_dst, const Output& diff_src) {
  const Layout like = diff_src.tensor.layout.compact(diff_dst.type());
  const HostPooling host = on_host(pooling, like, like.dims, diff_dst.dims());
  add_kernel(builder, "max pooling backward",
             {builder.as(taps, host.dst.compact(DataType::s32)), builder.as(diff_dst, host.dst)}, diff_src,
             host.src, taps_backward_kernel(host.shape, host.src.type));
}

void lower(const PoolingProblem& problem, PlanBuilder& builder) {
  using P = PoolingProblem;
  pooling_forward(builder, problem.pooling, builder.external(P::kSrc, problem.src),
                  builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha));
}

void lower(const PoolingBackwardProblem& problem, PlanBuilder& builder) {
  using P = PoolingBackwardProblem;
  pooling_backward(
      builder, problem.pooling, builder.external(P::kSrc, problem.src),
      builder.external(P::kDiffDst, problem.diff_dst),
      builder.blended(builder.external(P::kDiffSrc, problem.diff_src), problem.blend, P::kAlpha));
}

}  // namespace zdnn
