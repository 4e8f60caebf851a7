#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// Sums src along the axes on which dst has size 1.
void reduce_sum(PlanBuilder& builder, const Tensor& src, const Output& dst);

struct SumProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Layout src, dst;
  Blend blend;
};

void lower(const SumProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
