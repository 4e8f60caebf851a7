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

// Brings bytes from wherever tensors live to host memory, and waits for them.
struct DownloadProblem {
  enum Slot { kSrc, kHost };

  int64_t bytes;
};

void lower(const CopyProblem& problem, PlanBuilder& builder);
void lower(const DownloadProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
