#include "ops/pooling.hpp"

#include "ops/pooling_device.hpp"
#include "plan/builder.hpp"

namespace zdnn {

void pooling_forward(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Output& dst) {
  if (!builder.engine().is_host && pooling_forward_on_device(builder, pooling, src, dst)) return;
  const Dims& dims = src.dims();
  const DataType type = scalar_type(src.type());
  const bool channels_last = dims[1] > 1 && src.layout.compact(type).is_channels_last();
  const auto layout = [&](const Dims& of) {
    return channels_last ? Layout::channels_last(type, of) : Layout::packed(type, of);
  };
  Window window(dims.from(2), dst.tensor.dims().from(2), pooling.window, pooling.strides,
                Dims::filled(pooling.window.size(), 1), pooling.pads_before);
  const int unused_axes = 3 - pooling.window.size();
  for (int i = 0; i < pooling.window.size(); ++i) window[unused_axes + i].pad_after = pooling.pads_after[i];
  const PoolingShape shape{channels_last ? dims[0] : dims[0] * dims[1], channels_last ? dims[1] : 1, window};
  const Tensor input = builder.as(src, layout(dims));
  builder.produce(dst, layout(dst.tensor.dims()), [&](const Tensor& result) {
    builder.kernel("pooling", {reads(input), writes(result)},
                   pooling_forward_kernel(shape, pooling.mode, pooling.propagate_nan, type));
  });
}

void lower(const PoolingProblem& problem, PlanBuilder& builder) {
  using P = PoolingProblem;
  pooling_forward(builder, problem.pooling, builder.external(P::kSrc, problem.src),
                  builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha));
}

}  // namespace zdnn
