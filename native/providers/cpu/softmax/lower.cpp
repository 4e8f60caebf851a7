#include "plan/builder.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/cpu/softmax/softmax.hpp"

namespace zdnn {
namespace {

Answer<> take_forward(PlanBuilder& builder, const SoftmaxForward& work) {
  const auto [layout, shape] = arrange(work.softmax, work.src.layout);
  const HostKernel kernel = softmax_forward_kernel(shape, work.softmax.logarithm, layout.type);
  const Tensor input = builder.as(work.src, layout);
  builder.produce(work.dst, layout, [&](const Tensor& result) {
    builder.kernel("softmax", {reads(input), writes(result)}, kernel);
  });
  return Done{};
}

Answer<> take_backward(PlanBuilder& builder, const SoftmaxBackward& work) {
  const auto [layout, shape] = arrange(work.softmax, work.dst.layout);
  const HostKernel kernel = softmax_backward_kernel(shape, work.softmax.logarithm, layout.type);
  const Tensor values = builder.as(work.dst, layout), gradients = builder.as(work.diff_dst, layout);
  builder.produce(work.diff_src, layout, [&](const Tensor& result) {
    builder.kernel("softmax backward", {reads(values), reads(gradients), writes(result)}, kernel);
  });
  return Done{};
}

}  // namespace

void cpu::serve_softmax(Provider& provider) {
  provider.add(take_forward);
  provider.add(take_backward);
}

}  // namespace zdnn
