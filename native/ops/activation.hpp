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

struct ActivationProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Activation activation;
  Layout src, dst;
  Blend blend;
};

void lower(const ActivationProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
