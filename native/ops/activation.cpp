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

void lower(const ActivationProblem& problem, PlanBuilder& builder) {
  using P = ActivationProblem;
  const Output dst = builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha);
  builder.store(dst, activate(problem.activation, builder.external(P::kSrc, problem.src)));
}

}  // namespace zdnn
