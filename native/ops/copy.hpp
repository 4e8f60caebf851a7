#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// dst = alpha src + beta dst, where src broadcasts and may have another type.
struct CopyProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Layout src, dst;
  Blend blend;
};

void lower(const CopyProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
