// Softmax along the last axis as attention needs it: with statistics, a sink and fully masked rows.
#pragma once

#include <limits>

#include "plan/expr.hpp"

namespace zdnn {

class PlanBuilder;

inline constexpr double kMaskedScore = -std::numeric_limits<double>::infinity();

// One value for each row. A fully masked row has -inf and 0.
struct RowStatistics {
  Tensor maximum;
  Tensor sum;  // Of exp(score - maximum).

  // `value` over the sum, or 0 in a fully masked row.
  Expr normalised(const Expr& value) const { return select(apply(Op::eq, sum, 0.0), 0.0, value / sum); }
};

// Returns exp(scores - maximum), and fills `statistics`. `sink`, unless empty, is one more score in each row.
Tensor exponentiate_rows(PlanBuilder& builder, const Tensor& scores, const Tensor& sink,
                         const RowStatistics& statistics);

RowStatistics new_statistics(PlanBuilder& builder, DataType type, const Dims& score_dims);

// What a backward pass subtracts from the scores. A fully masked row's statistic is -inf, and subtracting
// that from its scores would give NaN.
Tensor guarded_statistics(PlanBuilder& builder, const Tensor& statistics);

}  // namespace zdnn
