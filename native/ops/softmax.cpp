#include "ops/softmax.hpp"

#include <algorithm>

#include "kernels/softmax.hpp"
#include "ops/reduction.hpp"
#include "ops/reduction_device.hpp"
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

// For rows that are too long for the primitive's one running sum.
void forward_by_reductions(PlanBuilder& builder, const Softmax& softmax, const Tensor& src,
                           const Output& dst) {
  Dims kept = src.dims();
  std::fill(kept.begin() + softmax.first_axis, kept.begin() + softmax.end_axis, 1);
  const Layout per_row = Layout::packed(DataType::f32, kept, src.layout.order());
  const Tensor largest = builder.temporary(per_row), sums = builder.temporary(per_row);
  reduce(builder, {Reduction::max}, src, largest);
  const Expr shifted = src - Expr(largest);
  const Tensor powers = builder.computed(src.layout.compact(DataType::f32), apply(Op::exp, shifted));
  reduce(builder, {Reduction::sum}, powers, sums);
  builder.store(dst, softmax.logarithm ? shifted - apply(Op::log, sums) : powers / Expr(sums));
}

// The primitive sees the three axes of `shape`. False if oneDNN has none.
bool forward_on_device(PlanBuilder& builder, const Softmax& softmax, const Tensor& src, const Output& dst) {
  const Engine& engine = builder.engine();
  auto [layout, shape] = arrange(softmax, src.layout);
  // Only a GPU splits a row among threads, and only a contiguous one.
  if (shape.length > (engine.is_gpu && shape.inner == 1 ? 1 << 18 : 4096) &&
      reduces_on_device(builder, src)) {
    forward_by_reductions(builder, softmax, src, dst);
    return true;
  }
  // A tail must see the results before they are rounded.
  if (dst.is_plain() && dst.tensor.type() == src.type()) layout.type = builder.compute_type(src.type());
  const Layout rows = Layout::packed(layout.type, {shape.outer, shape.length, shape.inner});
  const auto describe = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
    const dnnl_alg_kind_t algorithm = softmax.logarithm ? dnnl_softmax_log : dnnl_softmax_accurate;
    return builder.keeping_nan(engine.dnnl.softmax_forward_primitive_desc_create(
                                   result, engine.raw, dnnl_forward_inference, algorithm, builder.desc(rows),
                                   builder.desc(rows), 1, attributes),
                               result);
  };
  if (!engine.computes(layout.type) || builder.kernel_name(describe).empty()) return false;
  const Tensor input = builder.as(src, layout).reinterpreted(rows);
  builder.produce(dst, layout, [&](const Tensor& result) {
    builder.primitive("softmax", describe, {{DNNL_ARG_SRC, input}},
                      {{DNNL_ARG_DST, result.reinterpreted(rows)}});
  });
  return true;
}

}  // namespace

void softmax_forward(PlanBuilder& builder, const Softmax& softmax, const Tensor& src, const Output& dst) {
  if (!builder.engine().is_host && forward_on_device(builder, softmax, src, dst)) return;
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

void softmax_backward(PlanBuilder& builder, const Softmax& softmax, const Tensor& dst, const Tensor& diff_dst,
                      const Output& diff_src) {
  const auto [layout, shape] = arrange(softmax, dst.layout);
  if (!builder.engine().is_host) {
    Dims kept = dst.dims();
    for (int axis = softmax.first_axis; axis < softmax.end_axis; ++axis) kept[axis] = 1;
    const Tensor total = builder.temporary(Layout::packed(layout.type, kept, layout.order()));
    reduce(builder, {}, softmax.logarithm ? diff_dst : builder.computed(layout, Expr(dst) * diff_dst), total);
    return builder.store(diff_src, softmax.logarithm ? diff_dst - apply(Op::exp, dst) * total
                                                     : dst * (diff_dst - Expr(total)));
  }
  const HostKernel kernel = softmax_backward_kernel(shape, softmax.logarithm, layout.type);
  const Tensor values = builder.as(dst, layout), gradients = builder.as(diff_dst, layout);
  builder.produce(diff_src, layout, [&](const Tensor& result) {
    builder.kernel("softmax backward", {reads(values), reads(gradients), writes(result)}, kernel);
  });
}

void lower(const SoftmaxBackwardProblem& problem, PlanBuilder& builder) {
  using P = SoftmaxBackwardProblem;
  softmax_backward(
      builder, problem.softmax, builder.external(P::kDst, problem.dst),
      builder.external(P::kDiffDst, problem.diff_dst),
      builder.blended(builder.external(P::kDiffSrc, problem.diff_src), problem.blend, P::kAlpha));
}

}  // namespace zdnn
