// Pooling over the one to three spatial axes of [N, C, spatial...].
#pragma once

#include "kernels/pooling.hpp"
#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// dst may be rounded up, for ceil mode. What a window then covers beyond `pads_after` counts in no average.
struct Pooling {
  PoolingMode mode;
  Dims window, strides, pads_before, pads_after;
  Flag propagate_nan;
};

void pooling_forward(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Output& dst);

struct PoolingProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Pooling pooling;
  Layout src, dst;
  Blend blend;
};

void lower(const PoolingProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
