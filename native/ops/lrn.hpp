// Local response normalisation, across channels or (as divisive normalisation) across space:
//
//   dst[i] = src[i] (k + alpha mean over the window at i of (src[j] - means[i])^2)^-beta
//
// The window covers `size` places along each of its axes, from i - (size - 1) / 2 on. Those outside src add
// nothing, but count in the mean.
#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

struct Lrn {
  int64_t first_axis, end_axis, size;
  Real alpha, beta, k;
  Flag has_means;  // They have src's layout. Without them, they are 0.
};

struct LrnProblem {
  enum Slot { kSrc, kMeans, kDst, kAlpha, kBeta };

  Lrn lrn;
  Layout src, dst;
  Blend blend;
};

struct LrnBackwardProblem {
  enum Slot { kSrc, kMeans, kDiffDst, kDiffSrc, kDiffMeans, kAlpha, kBeta };

  Lrn lrn;
  Layout src, diff_dst, diff_src;
  Blend blend;
  Flag wants_diff_means;  // With diff_src's layout and blend.
};

void lower(const LrnProblem& problem, PlanBuilder& builder);
void lower(const LrnBackwardProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
