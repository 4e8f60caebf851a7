#include "ops/tensor_arithmetic.hpp"

#include "plan/builder.hpp"

namespace zdnn {
namespace {

Expr result_of(const ArithmeticProblem& problem, PlanBuilder& builder) {
  using P = ArithmeticProblem;
  const auto operand = [&](int slot, const Layout& layout, const Factor& factor, int factor_slot) {
    return factor.kind == Factor::zero ? Expr(0.0)
                                       : builder.scaled(builder.external(slot, layout), factor, factor_slot);
  };
  const Expr a = operand(P::kA, problem.a, problem.alpha, P::kAlpha);
  if (problem.kind == P::sqrt) return apply(Op::sqrt, a);
  if (problem.kind == P::one_minus) return 1.0 - a;
  const Expr b = operand(P::kB, problem.b, problem.beta, P::kBeta);
  switch (problem.kind) {
    case P::multiply: return a * b;
    case P::min: return min(a, b, problem.propagate_nan);
    case P::max: return max(a, b, problem.propagate_nan);
    default: return a + b;
  }
}

}  // namespace

void lower(const FillProblem& problem, PlanBuilder& builder) {
  using P = FillProblem;
  builder.map(builder.external(P::kDst, problem.dst),
              builder.scalar(P::kValue, scalar_type(problem.dst.type)));
}

void lower(const ArithmeticProblem& problem, PlanBuilder& builder) {
  using P = ArithmeticProblem;
  const Tensor dst = builder.external(P::kDst, problem.dst);
  const Expr result = result_of(problem, builder);
  builder.map(dst, problem.gamma.kind == Factor::zero
                       ? result
                       : result + builder.scaled(dst, problem.gamma, P::kGamma));
}

}  // namespace zdnn
