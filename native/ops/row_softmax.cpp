#include "ops/row_softmax.hpp"

#include "ops/reduction.hpp"
#include "plan/builder.hpp"

namespace zdnn {

Tensor exponentiate_rows(PlanBuilder& builder, const Tensor& scores, const Tensor& sink,
                         const RowStatistics& statistics) {
  const auto& [maximum, sum] = statistics;
  const DataType type = maximum.type();
  reduce(builder, {Reduction::max, false}, scores,
         {maximum, sink ? max(Expr::result(), sink) : Expr::result()});
  const Tensor shift =
      builder.computed(maximum.layout.compact(type), select(maximum > kMaskedScore, maximum, 0.0));
  const Tensor powers = builder.computed(Layout::packed(type, scores.dims()), apply(Op::exp, scores - shift));
  reduce(builder, {Reduction::sum}, powers,
         {sum, sink ? Expr::result() + apply(Op::exp, sink - shift) : Expr::result()});
  return powers;
}

RowStatistics new_statistics(PlanBuilder& builder, DataType type, const Dims& score_dims) {
  const Layout layout = Layout::packed(type, score_dims.with(score_dims.size() - 1, 1));
  return {builder.temporary(layout), builder.temporary(layout)};
}

Tensor guarded_statistics(PlanBuilder& builder, const Tensor& statistics) {
  return builder.computed(Layout::packed(scalar_type(statistics.type()), statistics.dims()),
                          select(apply(Op::eq, statistics, kMaskedScore), -kMaskedScore, statistics));
}

}  // namespace zdnn
