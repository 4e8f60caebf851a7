#include "ops/attention.hpp"

#include "base/status.hpp"
#include "ops/reduction.hpp"

namespace zdnn {
namespace {

using Kind = ScoreTotal::Reduction;

// The layout in which a provider adds a total up.
Layout sums_layout(const Scores& scores, const ScoreTotal& total, FunctionRef<int64_t(int64_t)> width) {
  const Dims &dims = scores.dims(), &wanted = total.dst.tensor.dims();
  if (total.reduction != Kind::broadcast) {
    return Layout::packed(scores.type(), {dims[0], dims[1], wanted[2], width(wanted[3])});
  }
  Dims kept = wanted;
  if (kept[2] == 1 && kept[3] == 1) kept[2] = dims[2];
  return Layout::packed(scores.type(), kept);
}

}  // namespace

void finish_total(PlanBuilder& builder, const Tensor& padded, const Output& dst) {
  const Dims& wanted = dst.tensor.dims();
  const Tensor sums = padded.sliced(3, 0, wanted[3]);
  if (sums.dims() == wanted) return builder.store(dst, sums);
  const Tensor groups = builder.temporary(Layout::packed(sums.type(), wanted));
  reduce(builder, {Reduction::sum}, sums.split(1, wanted[1]), groups.with_unit_axis(2));
  builder.store(dst, groups);
}

Expr Scores::product(const Rows& queries, const Rows& keys, double padding) {
  if (queries.data.type() == DataType::f64 || keys.data.type() == DataType::f64) type_ = DataType::f64;
  products_.push_back({stand_in(), queries, keys});
  return within(queries.lengths, 2, within(keys.lengths, 3, products_.back().stand_in, padding), padding);
}

Expr Scores::random(const RandomTensor& tensor) {
  randoms_.push_back({stand_in(), tensor});
  return randoms_.back().stand_in;
}

Tensor Scores::stand_in() { return builder_.temporary(Layout::packed(type_, dims_)); }

Expr within(const Tensor& lengths, int axis, const Expr& value, double padding) {
  return lengths ? select(Expr::index(axis) < lengths, value, padding) : value;
}

RowStatistics attend(Scores& scores, const Attention& attention, const Output& dst) {
  ZDNN_ASSERT(scores.products().size() == 1);
  PlanBuilder& builder = scores.builder();
  const RowStatistics statistics = new_statistics(builder, scores.type(), scores.dims());
  builder.offer(Attend{scores, attention, dst, statistics});
  return statistics;
}

void add_up(Scores& scores, std::vector<ScoreTotal> totals) {
  for (ScoreTotal& total : totals) {
    // Padding may hold NaN, which zeros in the other factor would not cancel.
    if (total.reduction != Kind::broadcast) {
      total.value = within(total.rows.lengths, total.reduction == Kind::over_keys ? 3 : 2, total.value, 0);
    } else {
      const Scores::Product& first = scores.products()[0];
      total.value = within(first.queries.lengths, 2, within(first.keys.lengths, 3, total.value, 0), 0);
    }
  }
  scores.builder().offer(AddUp{scores, std::move(totals)});
}

void add_up_packed(PlanBuilder& builder, const AddUp& work, FunctionRef<int64_t(int64_t)> width,
                   FunctionRef<void(const std::vector<ScoreTotal>&)> add) {
  std::vector<ScoreTotal> totals = work.totals;
  for (ScoreTotal& total : totals) {
    const Layout layout = sums_layout(work.scores, total, width);
    const bool is_direct = total.dst.is_plain() && total.dst.tensor.layout.matches(layout);
    total.dst = is_direct ? total.dst.tensor.reinterpreted(layout) : builder.temporary(layout);
  }
  add(totals);
  for (size_t i = 0; i < totals.size(); ++i) {
    const Tensor& sums = totals[i].dst.tensor;
    const Output& wanted = work.totals[i].dst;
    if (sums.buffer != wanted.tensor.buffer) finish_total(builder, sums, wanted);
  }
}

}  // namespace zdnn
