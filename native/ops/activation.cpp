#include "ops/activation.hpp"

#include "plan/builder.hpp"

namespace zdnn {

Expr activate(const Activation& activation, const Expr& src) {
  const double coefficient = activation.coefficient;
  const bool propagate_nan = activation.propagate_nan;
  switch (activation.kind) {
    case Activation::identity: break;
    case Activation::relu: return max(src, 0.0, propagate_nan);
    case Activation::clipped_relu: return min(max(src, 0.0, propagate_nan), coefficient, propagate_nan);
    case Activation::sigmoid: return apply(Op::sigmoid, src);
    case Activation::tanh: return apply(Op::tanh, src);
    case Activation::elu: return select(src > 0.0, src, apply(Op::expm1, src) * coefficient);
    case Activation::swish: return src * apply(Op::sigmoid, coefficient == 1 ? src : src * coefficient);
  }
  return src;
}

Expr activation_gradient(const Activation& activation, const Expr& known, const Expr& diff_dst) {
  const Expr &src = known, &dst = known;
  const double coefficient = activation.coefficient;
  switch (activation.kind) {
    case Activation::identity: break;
    case Activation::relu: return select(src > 0.0, diff_dst, 0.0);
    case Activation::clipped_relu: return select((src > 0.0) * (src <= coefficient), diff_dst, 0.0);
    case Activation::sigmoid: return (1.0 - dst) * dst * diff_dst;
    case Activation::tanh: return diff_dst * (1.0 - dst * dst);
    case Activation::elu: return select(dst >= 0.0, 1.0, dst + coefficient) * diff_dst;
    case Activation::swish: {
      const Expr scaled = coefficient == 1 ? src : src * coefficient, gate = apply(Op::sigmoid, scaled);
      return diff_dst * gate * (scaled * (1.0 - gate) + 1.0);
    }
  }
  return diff_dst;
}

void lower(const ActivationProblem& problem, PlanBuilder& builder) {
  using P = ActivationProblem;
  const Output dst = builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha);
  builder.store(dst, activate(problem.activation, builder.external(P::kSrc, problem.src)));
}

void lower(const ActivationBackwardProblem& problem, PlanBuilder& builder) {
  using P = ActivationBackwardProblem;
  builder.store(builder.blended(builder.external(P::kDiffSrc, problem.diff_src), problem.blend, P::kAlpha),
                activation_gradient(problem.activation, builder.external(P::kKnown, problem.known),
                                    builder.external(P::kDiffDst, problem.diff_dst)));
}

}  // namespace zdnn
