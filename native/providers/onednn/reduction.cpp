#include "providers/onednn/reduction.hpp"

#include <cmath>

#include "base/status.hpp"
#include "providers/onednn/builder.hpp"
#include "providers/onednn/device_steps.hpp"
#include "providers/onednn/takers.hpp"

namespace zdnn {
namespace {

// What a primitive does to its elements.
struct Fold {
  // The fold that combines this one's partial results.
  Fold of_partials() const { return power ? Fold{} : *this; }
  bool rounds() const { return algorithm != dnnl_reduction_max && algorithm != dnnl_reduction_min; }

  dnnl_alg_kind_t algorithm = dnnl_reduction_sum;
  float power = 0;
};

constexpr Fold kMagnitudes{dnnl_reduction_norm_lp_power_p_sum, 1},
    kSquares{dnnl_reduction_norm_lp_power_p_sum, 2};

// Packed [outer, length, inner] to [outer, 1, inner].
Tensor fold_once(OnednnBuilder& builder, const Fold& fold, Tensor rows) {
  const OnednnEngine& engine = builder.onednn();
  const bool keeps_type = !fold.rounds() && rows.type() == DataType::s8;
  const Tensor result =
      builder.temporary(Layout::packed(keeps_type ? rows.type() : DataType::f32, rows.dims().with(1, 1)));
  const auto describe = [&](dnnl_primitive_desc_t* made, const_dnnl_primitive_attr_t attributes) {
    return engine.dnnl.reduction_primitive_desc_create(made, engine.raw, fold.algorithm,
                                                       builder.desc(rows.layout), builder.desc(result.layout),
                                                       fold.power, 0, attributes);
  };
  if (builder.kernel_name(describe).empty())
    rows = builder.as(rows, Layout::packed(DataType::f32, rows.dims()));
  builder.primitive("reduction", describe, {{DNNL_ARG_SRC, rows}}, {{DNNL_ARG_DST, result}});
  return result;
}

// The same, in pieces if one running sum would lose digits. A GPU's kernels already keep many.
Tensor fold_rows(OnednnBuilder& builder, const Fold& fold, Tensor rows) {
  const int64_t longest = builder.onednn().is_gpu ? 4096 : 64, shortest = 8;
  const int64_t outer = rows.dims()[0], length = rows.dims()[1], inner = rows.dims()[2];
  if (!fold.rounds() || length <= longest) return fold_once(builder, fold, rows);
  int64_t piece = std::min<int64_t>(longest, std::sqrt(length));
  while (piece > shortest && length % piece != 0) --piece;
  const int64_t pieces = ceil_div(length, piece);
  if (pieces * piece != length) {
    const Tensor padded = builder.computed(Layout::packed(rows.type(), {outer, pieces * piece, inner}),
                                           fold.algorithm == dnnl_reduction_mul ? 1.0 : 0.0);
    builder.map(padded.sliced(1, 0, length), rows);
    rows = padded;
  }
  const Tensor partial = fold_once(builder, fold, *rows.reshaped({outer * pieces, piece, inner}));
  return fold_rows(builder, fold.of_partials(), *partial.reshaped({outer, pieces, inner}));
}

// One run of neighbouring reduced axes at a time, the fastest first.
Tensor folded(OnednnBuilder& builder, Fold fold, const Tensor& src, const Dims& kept) {
  const Dims order = src.layout.order();
  Tensor values = builder.as(src, src.layout.compact(src.type()));
  if (values.dims() == kept && fold.power) {
    return builder.computed(values.layout.compact(DataType::f32),
                            fold.power == 1 ? apply(Op::abs, values) : values * Expr(values));
  }
  for (; values.dims() != kept; fold = fold.of_partials()) {
    Dims dims = values.dims(), rows{1, 1, 1};
    for (int i = order.size() - 1; i >= 0; --i) {
      int64_t& size = dims[order[i]];
      const bool reduced = size != kept[order[i]] && rows[0] == 1;
      rows[reduced ? 1 : rows[1] == 1 ? 2 : 0] *= size;
      if (reduced) size = 1;
    }
    const Tensor result = fold_rows(builder, fold, values.reinterpreted(Layout::packed(values.type(), rows)));
    values = result.reinterpreted(Layout::packed(result.type(), dims, order));
  }
  return values;
}

// `value`, which has src's dimensions, in src's order.
Tensor beside(OnednnBuilder& builder, const Tensor& src, const Expr& value) {
  if (value->op == Op::load) return builder.as(value->tensor, src.layout.compact(value->tensor.type()));
  return builder.computed(src.layout.compact(DataType::f32), value);
}

// The values among which a reduction that selects takes the greatest.
Expr contest(const Reduction& reduction, const Tensor& src) {
  return reduction.kind == Reduction::min   ? -Expr(src)
         : reduction.kind == Reduction::max ? Expr(src)
                                            : apply(Op::abs, src);
}

Expr greatest(OnednnBuilder& builder, const Reduction& reduction, const Tensor& src, const Dims& kept) {
  // A NaN can make oneDNN forget the elements before it.
  const double least = reduction.kind == Reduction::max_magnitude ? 0 : -INFINITY;
  const Expr values = reduction.propagate_nan ? contest(reduction, src) : max(contest(reduction, src), least);
  return exact_maxima(
      builder, beside(builder, src, values), reduction.propagate_nan,
      [&](const Tensor& input) { return folded(builder, {dnnl_reduction_max}, input, kept); });
}

// The first position, in row-major order among the reduced axes, at which `values` is `best`; else 0.
void locate(OnednnBuilder& builder, const Tensor& src, const Expr& values, const Tensor& best,
            const Tensor& indices) {
  Expr position = 0.0;
  int64_t count = 1;
  for (int axis = src.rank() - 1; axis >= 0; --axis) {
    if (src.dims()[axis] == best.dims()[axis]) continue;
    position = position + Expr::index(axis) * count;
    count *= src.dims()[axis];
  }
  const Expr both_nan = apply(Op::ne, values, values) * apply(Op::ne, best, best);
  const Expr misses = apply(Op::eq, apply(Op::eq, values, best) + both_nan, 0.0);
  const Tensor first =
      folded(builder, {dnnl_reduction_min}, beside(builder, src, misses * count + position), best.dims());
  const Tensor found = builder.computed(first.layout, (first < count) * first);
  const OnednnEngine& engine = builder.onednn();
  const auto to_integers = [&](dnnl_primitive_desc_t* made, const_dnnl_primitive_attr_t attributes) {
    return engine.dnnl.reorder_primitive_desc_create(made, builder.desc(found.layout), engine.raw,
                                                     builder.desc(found.layout.compact(DataType::s32)),
                                                     engine.raw, attributes);
  };
  builder.primitive("reorder", to_integers, {{DNNL_ARG_FROM, found}}, {{DNNL_ARG_TO, indices}});
}

Expr total(OnednnBuilder& builder, const Reduction& reduction, const Tensor& src, const Dims& kept) {
  switch (reduction.kind) {
    case Reduction::sum: return folded(builder, {}, src, kept);
    case Reduction::mean: return folded(builder, {}, src, kept) / Expr(src.layout.count() / kept.product());
    case Reduction::norm1: return folded(builder, kMagnitudes, src, kept);
    case Reduction::norm2: return apply(Op::sqrt, folded(builder, kSquares, src, kept));
    case Reduction::product: return folded(builder, {dnnl_reduction_mul}, src, kept);
    default:
      ZDNN_ASSERT(reduction.kind == Reduction::product_of_nonzeros);
      return folded(builder, {dnnl_reduction_mul}, beside(builder, src, apply(Op::eq, src, 0.0) + src), kept);
  }
}

Expr deviation(const Tensor& src, const Expr& centre) {
  return centre->op == Op::constant && centre->value == 0 ? Expr(src) : src - centre;
}

Tensor in_f32(OnednnBuilder& builder, const Tensor& sums) {
  return builder.as(sums, sums.layout.compact(DataType::f32));
}

}  // namespace

bool has_reducible_type(const Tensor& src) { return is_device_number(src.type()) && is_floating(src.type()); }

Expr exact_maxima(OnednnBuilder& builder, const Tensor& src, bool propagate_nan,
                  FunctionRef<Tensor(const Tensor&)> maxima) {
  Expr classes = src > -INFINITY;  // 0 for -inf, 1 for a number, and 2 for a NaN that propagates.
  if (propagate_nan) classes = apply(Op::ne, src, src) * 2.0 + classes.cast(DataType::s8);
  const Expr found = maxima(builder.computed(src.layout.compact(DataType::s8), classes));
  // The logarithms of 0, 1 and -2 are what must be added: -inf, 0 and NaN.
  return apply(Op::log, propagate_nan ? (3.0 - found * 2.0) * found : found) + maxima(src);
}

Answer<> onednn::reduction(OnednnBuilder& builder, const Reduce& work) {
  const auto& [reduction, src, dst, indices] = work;
  if (!has_reducible_type(src)) return Declined{cat({"it has no reduction of ", src.type()})};
  // Positions are counted in floats, and the count may be added to one.
  if (indices && src.layout.count() / indices.layout.count() > 1 << 23)
    return Declined{"floats cannot hold its indices"};
  const Dims& kept = dst.tensor.dims();
  if (!reduction.selects()) {
    builder.store(dst, total(builder, reduction, src, kept));
    return Done{};
  }
  Expr best = greatest(builder, reduction, src, kept);
  if (indices) {
    best = builder.computed(Layout::packed(DataType::f32, kept, src.layout.order()), best);
    locate(builder, src, contest(reduction, src), best->tensor, indices);
  }
  builder.store(dst, reduction.kind == Reduction::min ? -best : best);
  return Done{};
}

Answer<Moments> onednn::moments(OnednnBuilder& builder, const SumMoments& work) {
  const auto& [src, centre, weights, kept] = work;
  if (!has_reducible_type(src)) return Declined{cat({"it has no reduction of ", src.type()})};
  if (!weights) {
    const Tensor deviations = beside(builder, src, deviation(src, centre));
    return Moments{in_f32(builder, folded(builder, {}, deviations, kept)),
                   folded(builder, kSquares, deviations, kept)};
  }
  const Tensor factors = beside(builder, src, weights);
  return Moments{in_f32(builder, folded(builder, {}, factors, kept)),
                 folded(builder, {}, beside(builder, src, deviation(src, centre) * factors), kept)};
}

}  // namespace zdnn
