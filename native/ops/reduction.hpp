#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

struct Reduction {
  // In the order of cudnnReduceTensorOp_t.
  enum Kind : int64_t { sum, product, min, max, max_magnitude, mean, norm1, norm2, product_of_nonzeros };

  bool selects() const { return kind == min || kind == max || kind == max_magnitude; }

  Kind kind = sum;
  Flag propagate_nan = true;  // For those that select; the others always do.
};

// Reduces src along the axes on which dst has size 1. A reduction that selects can also give `indices`, of
// dst's dimensions: the row-major position, among the reduced axes, of the first element that has the value.
void reduce(PlanBuilder& builder, const Reduction& reduction, const Tensor& src, const Output& dst,
            const Tensor& indices = {});

// Two sums with the dimensions of `kept`, found in one pass. They are f64 on the host.
struct Moments {
  Tensor first, second;
};

// The sums of d and of d squared, where d = src - centre, and `centre` broadcasts to `kept`.
Moments moments(PlanBuilder& builder, const Tensor& src, const Expr& centre, const Dims& kept);
// The sums of weights and of weights times d.
Moments weighted_moments(PlanBuilder& builder, const Tensor& src, const Expr& centre, const Tensor& weights,
                         const Dims& kept);

// The work that the functions above offer.
struct Reduce {
  static constexpr char kName[] = "reduction";

  Reduction reduction;
  Tensor src;
  Output dst;
  Tensor indices;
};

struct SumMoments {
  static constexpr char kName[] = "moments";
  using Result = Moments;

  Tensor src;
  Expr centre;
  Tensor weights;  // Empty for `moments`.
  Dims kept;
};

struct ReductionProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta, kIndices };

  Reduction reduction;
  Layout src, dst;
  Blend blend;
  Layout indices = {};  // Of rank 0 if none are wanted.
};

void lower(const ReductionProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
