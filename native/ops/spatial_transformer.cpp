#include "ops/spatial_transformer.hpp"

#include "kernels/grid_sampler.hpp"
#include "ops/reduction.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

// From -1 to 1 along one axis of the grid. A single point lies at -1.
Tensor coordinates(PlanBuilder& builder, const Tensor& grid, int axis) {
  const int64_t size = grid.dims()[axis];
  const Layout layout = Layout::packed(scalar_type(grid.type()), Dims::filled(4, 1).with(axis, size));
  return builder.computed(layout, size == 1 ? Expr(-1.0) : Expr::index(axis) * 2.0 / (size - 1.0) - 1.0);
}

// Column k of each matrix, as [N, 1, 1, 2].
Tensor column(const Tensor& theta, int k) { return theta.sliced(2, k, 1).transposed(1, 2).with_unit_axis(1); }

// Both directions treat a row of the grid as one long axis, since an innermost axis of 2 would be slow.
void affine_grid(PlanBuilder& builder, const Tensor& theta, const Tensor& grid) {
  const Layout row = Layout::packed(scalar_type(grid.type()), grid.dims().with(1, 1));
  const Tensor middle =
      builder.computed(row, column(theta, 0) * coordinates(builder, grid, 2) + column(theta, 2));
  const Tensor slope = builder.computed(row, column(theta, 1));
  builder.map(grid, slope * coordinates(builder, grid, 1) + middle);
}

void affine_grid_backward(PlanBuilder& builder, const Tensor& diff_grid, const Tensor& diff_theta) {
  const Tensor y = coordinates(builder, diff_grid, 1).broadcast(diff_grid.dims());
  const auto [plain, times_y] = weighted_moments(builder, y, 0.0, diff_grid, diff_grid.dims().with(1, 1));
  const Tensor terms[] = {builder.computed(plain.layout, plain * coordinates(builder, diff_grid, 2)), times_y,
                          plain};
  for (int k = 0; k < 3; ++k) reduce(builder, {Reduction::sum}, terms[k], column(diff_theta, k));
}

// How the kernels take an image or its samples: of a real type, and with the channels where `like` has them.
Layout working_layout(const Layout& like, const Dims& dims) {
  const DataType type = scalar_type(like.type);
  return like.order().back() == 1 ? Layout::channels_last(type, dims) : Layout::packed(type, dims);
}

Tensor as_samples(const Tensor& tensor) {
  const Dims& dims = tensor.dims();
  return *tensor.reshaped({dims[0], dims[1], dims[2] * dims[3]});
}

Layout grid_for(DataType type, const Dims& dst) { return Layout::packed(type, {dst[0], dst[2], dst[3], 2}); }

Tensor real_grid(PlanBuilder& builder, int slot, const Layout& dst) {
  return builder.as(builder.external(slot, grid_for(dst.type, dst.dims)),
                    grid_for(scalar_type(dst.type), dst.dims));
}

}  // namespace

void lower(const AffineGridProblem& problem, PlanBuilder& builder) {
  using P = AffineGridProblem;
  const Tensor grid = builder.external(P::kGrid, problem.grid);
  const Tensor theta = builder.external(P::kTheta, Layout::packed(grid.type(), {grid.dims()[0], 2, 3}));
  problem.backward ? affine_grid_backward(builder, grid, theta) : affine_grid(builder, theta, grid);
}

void lower(const SamplerProblem& problem, PlanBuilder& builder) {
  using P = SamplerProblem;
  const Tensor grid = real_grid(builder, P::kGrid, problem.dst);
  const Tensor src =
      builder.as(builder.external(P::kSrc, problem.src), working_layout(problem.src, problem.src.dims));
  const Output dst = builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha);
  builder.produce(dst, working_layout(problem.src, problem.dst.dims), [&](const Tensor& samples) {
    builder.kernel("grid sampler", {reads(grid), reads(src), writes(samples)},
                   sample_kernel(src.layout, as_samples(samples).layout));
  });
}

void lower(const SamplerBackwardProblem& problem, PlanBuilder& builder) {
  using P = SamplerBackwardProblem;
  const Layout &dst = problem.diff_dst, image = working_layout(problem.src, problem.src.dims);
  const Tensor grid = real_grid(builder, P::kGrid, dst);
  const Tensor src = builder.as(builder.external(P::kSrc, problem.src), image);
  const Tensor diff_dst =
      as_samples(builder.as(builder.external(P::kDiffDst, dst), working_layout(problem.src, dst.dims)));

  const Tensor diff_grid = builder.external(P::kDiffGrid, grid_for(dst.type, dst.dims));
  builder.produce(
      builder.blended(diff_grid, problem.grid_blend, P::kGridAlpha), grid.layout, [&](const Tensor& result) {
        builder.kernel("grid gradient", {reads(grid), reads(src), reads(diff_dst), writes(result)},
                       grid_gradient_kernel(image, diff_dst.layout));
      });

  const Tensor diff_src = builder.external(P::kDiffSrc, problem.diff_src);
  builder.produce(builder.blended(diff_src, problem.blend, P::kAlpha), image, [&](const Tensor& result) {
    builder.map(result, 0.0);
    builder.kernel("grid sampler backward", {reads(grid), updates(result), reads(diff_dst)},
                   image_gradient_kernel(image, diff_dst.layout));
  });
}

}  // namespace zdnn
