#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

struct Activation {
  enum Kind : int64_t { identity, relu, clipped_relu, sigmoid, tanh, elu, swish };

  Kind kind = identity;
  Real coefficient;  // The ceiling, ELU's alpha or swish's beta.
  Flag propagate_nan;
};

Expr activate(const Activation& activation, const Expr& src);

// As in cuDNN, the slope is taken from dst where dst determines it smoothly, and else from src.
Expr activation_gradient(const Activation& activation, const Expr& src, const Expr& dst,
                         const Expr& diff_dst);

struct ActivationProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Activation activation;
  Layout src, dst;
  Blend blend;
};

void lower(const ActivationProblem& problem, PlanBuilder& builder);

struct ActivationBackwardProblem {
  enum Slot { kSrc, kDst, kDiffDst, kDiffSrc, kAlpha, kBeta };

  Activation activation;
  Layout src, dst, diff_dst, diff_src;
  Blend blend;
};

void lower(const ActivationBackwardProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
