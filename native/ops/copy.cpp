#include "ops/copy.hpp"

#include "plan/builder.hpp"

namespace zdnn {

void lower(const CopyProblem& problem, PlanBuilder& builder) {
  using P = CopyProblem;
  builder.store(builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha),
                builder.external(P::kSrc, problem.src));
}

}  // namespace zdnn
