#include "ops/spatial_transformer.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/cpu/sampling/grid_sampler.hpp"
#include "providers/cpu/sampling/interpolation.hpp"

namespace zdnn {
namespace {

// The last axis may be too short to vectorise across, so it is mapped while the tensor is smallest.
Answer<> take_axis_maps(PlanBuilder& builder, const MapAxes& work) {
  const auto& [maps, input, output] = work;
  const Dims order = input.layout.order();
  const bool grows = output.tensor.layout.count() > input.layout.count();
  Tensor values = builder.as(input, input.layout.compact(scalar_type(input.type())));
  for (size_t pass = 0; pass < maps.size(); ++pass) {
    const int axis = 2 + (grows ? maps.size() - 1 - pass : pass);
    const AxisMap& map = maps[axis - 2];
    const Layout layout = Layout::packed(values.type(), values.dims().with(axis, map.terms.size()), order);
    const int64_t inner = layout.strides[axis], outer = layout.count() / inner / layout.dims[axis];
    const auto compute = [&](const Tensor& result) {
      builder.kernel("interpolation", {reads(values), writes(result)},
                     axis_map_kernel(map, outer, inner, layout.type));
      values = result;
    };
    builder.produce(pass + 1 == maps.size() ? output : builder.temporary(layout), layout, compute);
  }
  return Done{};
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

Answer<> take_sampler(PlanBuilder& builder, const SamplerProblem& problem) {
  using P = SamplerProblem;
  const Tensor grid = real_grid(builder, P::kGrid, problem.dst);
  const Tensor src =
      builder.as(builder.external(P::kSrc, problem.src), working_layout(problem.src, problem.src.dims));
  const Output dst = builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha);
  builder.produce(dst, working_layout(problem.src, problem.dst.dims), [&](const Tensor& samples) {
    builder.kernel("grid sampler", {reads(grid), reads(src), writes(samples)},
                   sample_kernel(src.layout, as_samples(samples).layout));
  });
  return Done{};
}

Answer<> take_sampler_backward(PlanBuilder& builder, const SamplerBackwardProblem& problem) {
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
  // Every point may fall on one pixel, and a float cannot sum very many.
  constexpr int64_t kMostPointsInFloat = 1 << 16;
  const Layout sums = diff_dst.dims()[2] > kMostPointsInFloat ? image.compact(DataType::f64) : image;
  builder.produce(builder.blended(diff_src, problem.blend, P::kAlpha), sums, [&](const Tensor& result) {
    builder.map(result, 0.0);
    builder.kernel("grid sampler backward", {reads(grid), updates(result), reads(diff_dst)},
                   image_gradient_kernel(sums, diff_dst.layout));
  });
  return Done{};
}

}  // namespace

void cpu::serve_sampling(Provider& provider) {
  provider.add(take_axis_maps);
  provider.add(take_sampler);
  provider.add(take_sampler_backward);
}

}  // namespace zdnn
