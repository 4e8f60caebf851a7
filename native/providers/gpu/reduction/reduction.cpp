// Takes reductions, and the sums behind moments.
#include "ops/reduction.hpp"

#include "base/merged_axes.hpp"
#include "providers/gpu/provider.hpp"
#include "providers/gpu/reduction/sums.hpp"

namespace zdnn::gpu {
namespace {

constexpr char kStep[] = "reduction";

void add_sum(PlanBuilder& builder, Reduction::Kind kind, const Runs& runs, const Tensor& src,
             const Tensor& dst) {
  Sums sums{{}, {}, src};
  (kind == Reduction::norm2 ? sums.second : sums.first) = dst;
  sums.options.takes_magnitudes = kind == Reduction::norm1;
  sums.options.takes_root = kind == Reduction::norm2;
  if (kind == Reduction::mean) sums.options.divisor = src.layout.count() / dst.layout.count();
  add_sums(builder, kStep, runs, sums);
}

void add_product(PlanBuilder& builder, bool skips_zeros, const Runs& runs, const Tensor& src,
                 const Tensor& dst) {
  const Pass pass(profile_of(builder), runs, src.type(), Pass::Aim::reduce);
  const Tensor result = pass.is_last() ? dst : pass.partial_results(builder, src.type());
  launch(builder, kStep, pass.launch("product"),
         {reads(src), writes(result), fixed(pass.sweep()), fixed<int>(skips_zeros)});
  if (!pass.is_last()) add_product(builder, false, pass.results(), result, dst);
}

struct Extremes {
  Tensor values, indices;  // The indices may be empty.
};

void add_extreme(PlanBuilder& builder, const Reduction& reduction, const Runs& runs, const Extremes& src,
                 const Extremes& dst) {
  const DataType type = src.values.type();
  const Pass pass(profile_of(builder), runs, type,
                  src.indices ? Pass::Aim::reduce_elements : Pass::Aim::reduce);
  Extremes result = dst;
  if (!pass.is_last()) {
    result.values = pass.partial_results(builder, scalar_type(type));
    if (dst.indices) result.indices = pass.partial_results(builder, DataType::s32);
  }
  const ExtremeOptions options{reduction.kind == Reduction::max_magnitude, reduction.kind == Reduction::min,
                               reduction.propagate_nan, pass.is_last(), stored_type(result.values.type())};
  launch(builder, kStep, pass.launch("extreme"),
         {pass.in_packs(reads(src.values)), reads(src.indices), pass.by_result(writes(result.values)),
          writes(result.indices), fixed(pass.sweep()), fixed(options)});
  if (!pass.is_last()) add_extreme(builder, reduction, pass.results(), result, dst);
}

Answer<> take_reduce(PlanBuilder& builder, const Reduce& work) {
  const Reduction::Kind kind = work.reduction.kind;
  const bool multiplies = kind == Reduction::product || kind == Reduction::product_of_nonzeros;
  const Dims& kept = work.dst.tensor.dims();
  const Layout& given = work.src.layout;
  const Layout layout =
      Layout::packed(multiplies ? DataType::f64 : swept_type(given.type), given.dims,
                     work.indices ? order_with_one_reduced_run(given, kept) : given.order());
  const Runs runs = Runs::of(layout, kept);
  const bool has_countable_indices = !work.indices || given.count() / kept.product() <= INT32_MAX;
  if (!Pass(profile_of(builder), runs, layout.type, Pass::Aim::reduce).fits() || !has_countable_indices)
    return too_large(given);

  const Tensor src = packed_as(builder, work.src, layout);
  produce_packed(builder, work.dst, result_layout(layout, work.dst), [&](const Tensor& dst) {
    if (multiplies) return add_product(builder, kind == Reduction::product_of_nonzeros, runs, src, dst);
    if (!work.reduction.selects()) return add_sum(builder, kind, runs, src, dst);
    if (!work.indices) return add_extreme(builder, work.reduction, runs, {src, {}}, {dst, {}});
    builder.produce(work.indices, Layout::packed(DataType::s32, kept, layout.order()),
                    [&](const Tensor& indices) {
                      add_extreme(builder, work.reduction, runs, {src, {}}, {dst, indices});
                    });
  });
  return Done{};
}

Answer<Moments> take_moments(PlanBuilder& builder, const SumMoments& work) {
  const DataType weights_type = (work.weights ? work.weights : work.src).type();
  const Layout layout = work.src.layout.compact(swept_type(work.src.type(), weights_type));
  const Runs runs = Runs::of(layout, work.kept);
  if (!Pass(profile_of(builder), runs, layout.type, Pass::Aim::reduce).fits()) return too_large(layout);

  const Layout results = beside(layout, work.kept);
  Sums sums{builder.temporary(results), builder.temporary(results), packed_as(builder, work.src, layout),
            packed_as(builder, work.weights, layout)};
  const Expr& centre = work.centre;
  if (centre->op == Op::load) {
    sums.centres = packed_as(builder, centre->tensor, results);
  } else if (centre->op != Op::constant || centre->value != 0) {
    sums.centres = builder.computed(results, centre);
  }
  add_sums(builder, "moments", runs, sums);
  return Moments{sums.first, sums.second};
}

}  // namespace

void serve_reduction(Provider& provider) {
  provider.add(take_reduce);
  provider.add(take_moments);
}

}  // namespace zdnn::gpu
