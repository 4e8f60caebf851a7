#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

struct Activation {
  enum Kind : int64_t { identity, relu, clipped_relu, sigmoid, tanh, elu, swish };

  bool slope_is_from_dst() const { return kind == sigmoid || kind == tanh || kind == elu; }  // As in cuDNN.

  Kind kind = identity;
  Real coefficient;  // The ceiling, ELU's alpha or swish's beta.
  Flag propagate_nan;
};

Expr activate(const Activation& activation, const Expr& src);

// `known` is dst or src, as slope_is_from_dst says.
Expr activation_gradient(const Activation& activation, const Expr& known, const Expr& diff_dst);

struct ActivationProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Activation activation;
  Layout src, dst;
  Blend blend;
};

void lower(const ActivationProblem& problem, PlanBuilder& builder);

struct ActivationBackwardProblem {
  enum Slot { kKnown, kDiffDst, kDiffSrc, kAlpha, kBeta };

  Activation activation;
  Layout known, diff_dst, diff_src;
  Blend blend;
};

void lower(const ActivationBackwardProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
