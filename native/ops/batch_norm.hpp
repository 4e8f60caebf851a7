#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// dst = (src - mean) scale / sqrt(variance + epsilon) + shift
struct BatchNormInferenceProblem {
  enum Slot { kSrc, kDst, kScale, kShift, kMean, kVariance, kAlpha, kBeta };

  Layout src, dst;
  Layout parameters;  // Of all four; they broadcast.
  Real epsilon;
  Blend blend;
};

void lower(const BatchNormInferenceProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
