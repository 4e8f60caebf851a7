#include "ops/reduction.hpp"
#include "plan/builder.hpp"

namespace zdnn {

void reduce(PlanBuilder& builder, const Reduction& reduction, const Tensor& src, const Output& dst,
            const Tensor& indices) {
  builder.offer(Reduce{reduction, src, dst, indices});
}

Moments moments(PlanBuilder& builder, const Tensor& src, const Expr& centre, const Dims& kept) {
  return builder.offer(SumMoments{src, centre, {}, kept});
}

Moments weighted_moments(PlanBuilder& builder, const Tensor& src, const Expr& centre, const Tensor& weights,
                         const Dims& kept) {
  return builder.offer(SumMoments{src, centre, weights, kept});
}

void lower(const ReductionProblem& problem, PlanBuilder& builder) {
  using P = ReductionProblem;
  reduce(builder, problem.reduction, builder.external(P::kSrc, problem.src),
         builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha),
         problem.indices.rank() > 0 ? builder.external(P::kIndices, problem.indices) : Tensor{});
}

}  // namespace zdnn
