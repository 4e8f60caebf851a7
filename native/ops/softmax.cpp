#include "ops/softmax.hpp"

#include "kernels/softmax.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

// A dense layout in which the normalised axes are neighbours, in `like`'s order if that has them so.
std::pair<Layout, SoftmaxShape> arrange(const Softmax& softmax, const Layout& like) {
  const DataType type = scalar_type(like.type);
  const Dims& dims = like.dims;
  SoftmaxShape shape{1, 1, 1};
  bool neighbours = true;
  for (int64_t axis : like.order()) {
    const bool normalised = axis >= softmax.first_axis && axis < softmax.end_axis;
    neighbours &= !normalised || dims[axis] == 1 || shape.inner == 1;
    (normalised ? shape.length : shape.length == 1 ? shape.outer : shape.inner) *= dims[axis];
  }
  if (neighbours) return {like.compact(type), shape};
  return {Layout::packed(type, dims),
          {dims.slice(0, softmax.first_axis).product(), shape.length, dims.from(softmax.end_axis).product()}};
}

}  // namespace

void softmax_forward(PlanBuilder& builder, const Softmax& softmax, const Tensor& src, const Output& dst) {
  const auto [layout, shape] = arrange(softmax, src.layout);
  const HostKernel kernel = softmax_forward_kernel(shape, softmax.logarithm, layout.type);
  const Tensor input = builder.as(src, layout);
  builder.produce(dst, layout, [&](const Tensor& result) {
    builder.kernel("softmax", {reads(input), writes(result)}, kernel);
  });
}

void lower(const SoftmaxProblem& problem, PlanBuilder& builder) {
  using P = SoftmaxProblem;
  softmax_forward(builder, problem.softmax, builder.external(P::kSrc, problem.src),
                  builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha));
}

}  // namespace zdnn
