#include "ops/softmax.hpp"

#include "plan/builder.hpp"

namespace zdnn {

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

void softmax_forward(PlanBuilder& builder, const Softmax& softmax, const Tensor& src, const Output& dst) {
  builder.offer(SoftmaxForward{softmax, src, dst});
}

void lower(const SoftmaxProblem& problem, PlanBuilder& builder) {
  using P = SoftmaxProblem;
  softmax_forward(builder, problem.softmax, builder.external(P::kSrc, problem.src),
                  builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha));
}

void softmax_backward(PlanBuilder& builder, const Softmax& softmax, const Tensor& dst, const Tensor& diff_dst,
                      const Output& diff_src) {
  builder.offer(SoftmaxBackward{softmax, dst, diff_dst, diff_src});
}

void lower(const SoftmaxBackwardProblem& problem, PlanBuilder& builder) {
  using P = SoftmaxBackwardProblem;
  softmax_backward(
      builder, problem.softmax, builder.external(P::kDst, problem.dst),
      builder.external(P::kDiffDst, problem.diff_dst),
      builder.blended(builder.external(P::kDiffSrc, problem.diff_src), problem.blend, P::kAlpha));
}

}  // namespace zdnn
