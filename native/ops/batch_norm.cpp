#include "ops/batch_norm.hpp"

#include "plan/builder.hpp"

namespace zdnn {

void lower(const BatchNormInferenceProblem& problem, PlanBuilder& builder) {
  using P = BatchNormInferenceProblem;
  const auto parameter = [&](int slot) { return builder.external(slot, problem.parameters); };
  const Expr deviation = apply(Op::sqrt, parameter(P::kVariance) + double{problem.epsilon});
  const Tensor factor = builder.computed(problem.parameters.compact(scalar_type(problem.src.type)),
                                         parameter(P::kScale) / deviation);
  // The mean is not folded into the shift: that would cancel digits when it is large.
  const Expr centred = builder.external(P::kSrc, problem.src) - Expr(parameter(P::kMean));
  builder.store(builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha),
                centred * factor + parameter(P::kShift));
}

}  // namespace zdnn
