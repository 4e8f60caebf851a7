#include "ops/copy.hpp"

#include "plan/builder.hpp"

namespace zdnn {

void lower(const CopyProblem& problem, PlanBuilder& builder) {
  using P = CopyProblem;
  // With alpha 0 the source is not read, so this scales dst even when src holds NaN.
  const Expr src =
      problem.blend.alpha.kind == Factor::zero ? Expr(0.0) : Expr(builder.external(P::kSrc, problem.src));
  builder.store(builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha), src);
}

}  // namespace zdnn
