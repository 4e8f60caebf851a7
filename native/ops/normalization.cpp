#include "ops/normalization.hpp"

#include <algorithm>

#include "kernels/affine.hpp"
#include "kernels/row_norm.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

Expr or_else(const Tensor& tensor, double absent) { return tensor ? Expr(tensor) : Expr(absent); }

Expr centred(const Tensor& src, const Tensor& mean) { return mean ? src - Expr(mean) : Expr(src); }

// The smallest dimensions that `dims` and all the tensors broadcast to.
Dims joint_dims(Dims dims, std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    for (int axis = 0; axis < tensor.rank(); ++axis) dims[axis] = std::max(dims[axis], tensor.dims()[axis]);
  }
  return dims;
}

Dims parameter_dims(const Tensor& src, std::initializer_list<Tensor> parameters) {
  return joint_dims(Dims::filled(src.rank(), 1), parameters);
}

Tensor destination_of(const std::optional<Output>& output) { return output ? output->tensor : Tensor{}; }

// For a tensor that broadcasts to src.
Layout beside(const Tensor& src, const Dims& dims) {
  return Layout::packed(scalar_type(src.type()), dims, src.layout.order());
}

Tensor summed(PlanBuilder& builder, const Tensor& terms, const Dims& kept) {
  if (terms.dims() == kept) return terms;
  const Tensor sums = builder.temporary(Layout::packed(terms.type(), kept, terms.layout.order()));
  reduce(builder, {}, terms, sums);
  return sums;
}

// A value close enough to the mean that squares taken about it lose nothing. The host kernel keeps narrower
// types exact about any centre, so there any element will do.
Tensor near_the_mean(PlanBuilder& builder, const Tensor& src, const Dims& kept) {
  if (builder.engine().is_host && src.type() != DataType::f64)
    return src.reinterpreted({src.type(), kept, src.layout.strides});
  const Tensor mean = builder.temporary(beside(src, kept));
  reduce(builder, {Reduction::mean}, src, mean);
  return mean;
}

// The affine kernel's view of coefficients of these dimensions beside src, if it has one with long runs.
std::optional<AffineShape> affine_shape(const Layout& src, const Dims& coefficients) {
  int64_t sizes[4] = {1, 1, 1, 1};  // From the fastest; the coefficients vary along the odd ones.
  int run = 0;
  const Dims order = src.order();
  for (int i = order.size() - 1; i >= 0; --i) {
    if (src.dims[order[i]] == 1) continue;
    if ((coefficients[order[i]] > 1) != (run % 2 == 1) && ++run == 4) return std::nullopt;
    sizes[run] *= src.dims[order[i]];
  }
  if (sizes[sizes[0] == 1] < 16) return std::nullopt;
  return AffineShape{sizes[3], sizes[2], sizes[1], sizes[0]};
}

// Stores (src - centre) factor + offset + other weight. The coefficients are in that order, of dimensions
// `joint`. Adds nothing and returns false if an elementwise pass would do better.
bool store_affine(PlanBuilder& builder, const Tensor& src, const Tensor& other, const Dims& joint,
                  const std::vector<Expr>& coefficients, const Output& dst) {
  const Layout layout = src.layout.compact(scalar_type(src.type()));
  const auto fits = [&](const Tensor& tensor) { return !tensor || tensor.layout.matches(layout); };
  const std::optional<AffineShape> shape = affine_shape(layout, joint);
  if (!builder.engine().is_host || !shape || joint == src.dims() || !dst.is_plain()) return false;
  if (!fits(src) || !fits(other) || !fits(dst.tensor)) return false;
  std::vector<Use> uses{writes(dst.tensor), reads(src)};
  for (const Expr& coefficient : coefficients) {
    if (uses.size() == 5) uses.push_back(reads(other));
    const bool is_ready =
        coefficient->op == Op::load && coefficient->tensor.layout.matches(beside(src, joint));
    uses.push_back(reads(is_ready ? coefficient->tensor : builder.computed(beside(src, joint), coefficient)));
  }
  builder.kernel("normalisation", uses, affine_kernel(*shape, static_cast<bool>(other), layout.type), true);
  return true;
}

// The row kernels' view of a normalisation.
struct Rows {
  // They suit parameters that vary along every normalised axis, as layer normalisation's do.
  static std::optional<Rows> of(const PlanBuilder& builder, const Tensor& src, const Dims& kept,
                                const Dims& parameters) {
    Dims batches, rows, along;
    RowNormShape shape{1, 1, 1};
    for (int64_t axis : src.layout.order()) {
      const int64_t size = src.dims()[axis];
      if (size != kept[axis] && size != parameters[axis] && parameters.product() > 1) return std::nullopt;
      (size != kept[axis] ? along : parameters[axis] > 1 ? batches : rows).push_back(axis);
      (size != kept[axis] ? shape.length : parameters[axis] > 1 ? shape.batches : shape.rows) *= size;
    }
    if (!builder.engine().is_host || rows.empty()) return std::nullopt;
    Dims full = src.dims();
    for (int64_t axis : rows) full[axis] = 1;
    return Rows{shape, scalar_type(src.type()), batches.joined(rows).joined(along), full,
                static_cast<int>(rows[0])};
  }

  Layout layout(const Dims& dims) const { return Layout::packed(type, dims, order); }
  Tensor parameter(PlanBuilder& builder, const Tensor& given, double absent) const {
    return given ? builder.as(given.broadcast(parameters), layout(parameters))
                 : builder.computed(layout(parameters), absent);
  }

  RowNormShape shape;
  DataType type;
  Dims order, parameters;
  int row_axis;
};

void backward_by_rows(PlanBuilder& builder, const Rows& rows, const Tensor& src, const Tensor& diff_dst,
                      const Statistics& statistics, const Tensor& scale, const NormGradients& gradients) {
  const Layout full = rows.layout(src.dims()), kept = rows.layout(statistics.inverse_deviation.dims());
  const Layout partial = rows.layout(rows.parameters.with(rows.row_axis, rows.shape.pieces()));
  const Tensor diff_scale = builder.temporary(partial), diff_shift = builder.temporary(partial);
  const Tensor x = builder.as(src, full), dy = builder.as(diff_dst, full),
               factors = rows.parameter(builder, scale, 1);
  const Tensor mean = statistics.mean ? builder.as(statistics.mean, kept) : builder.computed(kept, 0.0);
  const Tensor inverse = builder.as(statistics.inverse_deviation, kept);
  builder.produce(*gradients.diff_src, full, [&](const Tensor& result) {
    builder.kernel("row normalisation backward",
                   {reads(x), reads(dy), reads(factors), reads(mean), reads(inverse), writes(result),
                    writes(diff_scale), writes(diff_shift)},
                   row_norm_backward_kernel(rows.shape, static_cast<bool>(statistics.mean), rows.type));
  });
  if (gradients.diff_scale) reduce(builder, {}, diff_scale, *gradients.diff_scale);
  if (gradients.diff_shift) reduce(builder, {}, diff_shift, *gradients.diff_shift);
}

Dims parameter_dims(const Tensor& src, const Tensor& scale, const NormGradients& gradients) {
  return parameter_dims(src,
                        {scale, destination_of(gradients.diff_scale), destination_of(gradients.diff_shift)});
}

}  // namespace

Statistics measure(PlanBuilder& builder, const Normalization& normalization, const Tensor& src) {
  const Dims& kept = normalization.kept;
  const Expr centre = normalization.centred ? Expr(near_the_mean(builder, src, kept)) : Expr(0.0);
  const Moments sums = moments(builder, src, centre, kept);
  const double count = src.layout.count() / kept.product();
  const Expr offset = normalization.centred ? sums.first / Expr(count) : 0.0;
  const Expr variance = max(sums.second / Expr(count) - offset * offset, 0.0, true);
  const Layout layout = beside(src, kept);
  const Statistics statistics{normalization.centred ? builder.temporary(layout) : Tensor{},
                              builder.temporary(layout), builder.temporary(layout)};
  std::vector<Output> outputs{
      {statistics.variance, variance},
      {statistics.inverse_deviation, inverse_deviation(variance, normalization.epsilon)}};
  if (statistics.mean) outputs.push_back({statistics.mean, centre + offset});
  builder.map_all(outputs);
  return statistics;
}

Expr inverse_deviation(const Expr& variance, const Expr& epsilon) {
  return 1.0 / apply(Op::sqrt, variance + epsilon);
}

// The mean is not folded into the shift: that would cancel digits when it is large.
Expr normalized(PlanBuilder& builder, const Tensor& src, const Statistics& statistics, const Tensor& scale,
                const Tensor& shift) {
  const Tensor& inverse = statistics.inverse_deviation;
  const Dims joint = joint_dims(inverse.dims(), {scale});
  const bool premultiplies = scale && joint != src.dims();
  Expr result = centred(src, statistics.mean) *
                (premultiplies ? builder.computed(beside(src, joint), inverse * Expr(scale)) : inverse);
  if (scale && !premultiplies) result = result * scale;
  return shift ? result + shift : result;
}

void store_normalized(PlanBuilder& builder, const Tensor& src, const Statistics& statistics,
                      const Tensor& scale, const Tensor& shift, const Output& dst) {
  const Tensor& inverse = statistics.inverse_deviation;
  const std::vector<Expr> coefficients{or_else(statistics.mean, 0), inverse * or_else(scale, 1),
                                       or_else(shift, 0)};
  if (!store_affine(builder, src, {}, joint_dims(inverse.dims(), {scale, shift}), coefficients, dst))
    builder.store(dst, normalized(builder, src, statistics, scale, shift));
}

Statistics normalize(PlanBuilder& builder, const Normalization& normalization, const Tensor& src,
                     const Tensor& scale, const Tensor& shift, const Output& dst) {
  const auto rows = Rows::of(builder, src, normalization.kept, parameter_dims(src, {scale, shift}));
  if (!rows) {
    const Statistics statistics = measure(builder, normalization, src);
    store_normalized(builder, src, statistics, scale, shift, dst);
    return statistics;
  }
  const Layout full = rows->layout(src.dims()), kept = rows->layout(normalization.kept);
  const Tensor x = builder.as(src, full), mean = builder.temporary(kept), inverse = builder.temporary(kept);
  const Tensor factors = rows->parameter(builder, scale, 1), offsets = rows->parameter(builder, shift, 0);
  const Tensor epsilon = builder.computed(Layout::packed(rows->type, {1}), normalization.epsilon);
  builder.produce(dst, full, [&](const Tensor& result) {
    builder.kernel("row normalisation",
                   {reads(x), reads(factors), reads(offsets), reads(epsilon), writes(result), writes(mean),
                    writes(inverse)},
                   row_norm_forward_kernel(rows->shape, normalization.centred, rows->type));
  });
  return {normalization.centred ? mean : Tensor{}, inverse};
}

Expr running_average(const Expr& previous, const Expr& latest, const Expr& factor) {
  return previous * (1.0 - factor) + latest * factor;
}

Expr unbiased(const Expr& variance, const Expr& count) { return variance * count / (count - 1.0); }

GradientTerms gradient_terms(PlanBuilder& builder, const Tensor& src, const Tensor& diff_dst,
                             const Statistics& statistics, const Tensor& scale,
                             const NormGradients& gradients) {
  // One pass sums along the axes on which neither the statistics nor the parameters vary.
  const Tensor& inverse = statistics.inverse_deviation;
  const Dims &kept = inverse.dims(), joint = joint_dims(parameter_dims(src, scale, gradients), {inverse});
  const Moments sums = weighted_moments(builder, src, or_else(statistics.mean, 0), diff_dst, joint);
  const auto total = [&](const Expr& terms, const Dims& dims) -> Expr {
    return dims == joint ? terms : summed(builder, builder.computed(sums.first.layout, terms), dims);
  };
  const auto scaled = [&](const Expr& value) { return scale ? value * scale : value; };
  const Expr share = -1.0 / (src.layout.count() / kept.product());
  const Layout layout = beside(src, kept);
  const GradientTerms terms{
      builder.computed(beside(src, joint), scaled(inverse)),
      builder.computed(layout, total(scaled(sums.second), kept) * inverse * inverse * inverse * share),
      statistics.mean ? builder.computed(layout, total(scaled(sums.first), kept) * inverse * share)
                      : Tensor{}};
  if (const auto& output = gradients.diff_scale)
    builder.store(*output, total(sums.second * Expr(inverse), output->tensor.dims()));
  if (const auto& output = gradients.diff_shift)
    builder.store(*output, summed(builder, sums.first, output->tensor.dims()));
  return terms;
}

void normalize_backward(PlanBuilder& builder, const Tensor& src, const Tensor& diff_dst,
                        const Statistics& statistics, const Tensor& scale, const NormGradients& gradients) {
  const Dims& kept = statistics.inverse_deviation.dims();
  if (const auto rows = Rows::of(builder, src, kept, parameter_dims(src, scale, gradients)))
    return backward_by_rows(builder, *rows, src, diff_dst, statistics, scale, gradients);
  const GradientTerms terms = gradient_terms(builder, src, diff_dst, statistics, scale, gradients);
  const std::vector<Expr> coefficients{or_else(statistics.mean, 0), terms.of_centred,
                                       or_else(terms.constant, 0), terms.of_diff_dst};
  if (store_affine(builder, src, diff_dst, terms.of_diff_dst.dims(), coefficients, *gradients.diff_src))
    return;
  const Expr pull = centred(src, statistics.mean) * terms.of_centred;
  builder.store(*gradients.diff_src,
                diff_dst * Expr(terms.of_diff_dst) + (terms.constant ? pull + terms.constant : pull));
}

}  // namespace zdnn
