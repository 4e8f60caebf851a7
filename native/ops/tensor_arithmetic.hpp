#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// The value is a scalar like alpha.
struct FillProblem {
  enum Slot { kDst, kValue };

  Layout dst;
};

// dst = kind(alpha a, beta b) + gamma dst, where a and b broadcast. A tensor whose factor is 0 is not read.
struct ArithmeticProblem {
  enum Slot { kA, kB, kDst, kAlpha, kBeta, kGamma };
  // In the order of cudnnOpTensorOp_t. The last two ignore b.
  enum Kind : int64_t { add, multiply, min, max, sqrt, one_minus };

  Kind kind;
  Flag propagate_nan;
  Layout a, b, dst;
  Factor alpha, beta, gamma;
};

void lower(const FillProblem& problem, PlanBuilder& builder);
void lower(const ArithmeticProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
