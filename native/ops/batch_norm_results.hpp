// What the forward directions of batch normalisation store, for the providers that take them.
#pragma once

#include <optional>
#include <type_traits>

#include "ops/batch_norm.hpp"
#include "plan/builder.hpp"

namespace zdnn {

// The result in both tails is src, normalised, scaled and shifted.
struct BatchNormResults {
  Output dst;
  std::optional<Output> mask;
};

template <class Problem>
BatchNormResults results_of(PlanBuilder& builder, const Problem& problem) {
  const bool adds = problem.addend.rank() > 0;
  const Expr sum =
      adds ? Expr::result() + builder.external(Problem::kAddend, problem.addend) : Expr::result();
  const Output dst =
      builder.blended(builder.external(Problem::kDst, problem.dst), problem.blend, Problem::kAlpha);
  BatchNormResults results{dst.after(activate(problem.norm.activation, sum)), std::nullopt};
  if constexpr (std::is_same_v<Problem, BatchNormTrainingProblem>) {
    const Tensor mask = builder.external(Problem::kMask, mask_layout(problem.norm.src));
    // cuDNN's fused ReLU passes the gradient of a NaN.
    if (adds) results.mask = {mask, apply(Op::logical_not, sum <= 0.0)};
  }
  return results;
}

}  // namespace zdnn
