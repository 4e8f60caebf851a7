#include "ops/fused_layer.hpp"

#include "ops/normalization.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

Tensor if_present(PlanBuilder& builder, int slot, const Layout& layout) {
  return layout.rank() > 0 ? builder.external(slot, layout) : Tensor{};
}

Expr affine(const Expr& value, const Tensor& scale, const Tensor& shift) {
  const Expr scaled = scale ? value * scale : value;
  return shift ? scaled + shift : scaled;
}

}  // namespace

void lower(const NormalizedConvProblem& problem, PlanBuilder& builder) {
  using P = NormalizedConvProblem;
  const ConvProblem& conv = problem.conv;
  const Tensor scale = if_present(builder, P::kScale, problem.scale),
               shift = if_present(builder, P::kShift, problem.shift);
  const Tensor weights = builder.external(ConvProblem::kWeights, conv.weights),
               dst = builder.external(ConvProblem::kDst, conv.dst);
  Tensor src = builder.external(ConvProblem::kSrc, conv.src);
  if (scale || shift || problem.activation.kind != Activation::identity) {
    src = builder.computed(src.layout.compact(builder.offer(ConvOperandType{src.type()})),
                           activate(problem.activation, affine(src, scale, shift)));
  }
  if (conv.direction == ConvDirection::backward_weights)
    return conv_backward_weights(builder, conv.geometry, src, dst, weights);
  conv_forward(builder, conv.geometry, src, weights, dst);
  const Tensor sum = if_present(builder, P::kSum, problem.sum),
               square_sum = if_present(builder, P::kSquareSum, problem.square_sum);
  if (!sum && !square_sum) return;
  const Moments sums = moments(builder, dst, 0.0, (sum ? sum : square_sum).dims());
  if (sum) builder.map(sum, sums.first);
  if (square_sum) builder.map(square_sum, sums.second);
}

void lower(const ScaledConvProblem& problem, PlanBuilder& builder) {
  using P = ScaledConvProblem;
  conv_forward_of_callers(builder, problem.conv, false, [&](const Tensor&) {
    Expr sum = affine(Expr::result(), if_present(builder, P::kScale, problem.scale),
                      if_present(builder, P::kShift, problem.shift));
    if (problem.residual.layout.rank() > 0) {
      sum = sum + affine(unpacked(builder, P::kResidual, problem.residual),
                         if_present(builder, P::kResidualScale, problem.residual_scale), {});
    }
    return activate(problem.activation, sum);
  });
}

void lower(const FinalizeNormProblem& problem, PlanBuilder& builder) {
  using P = FinalizeNormProblem;
  const auto tensor = [&](int slot) { return if_present(builder, slot, problem.tensors[slot]); };
  const auto scalar = [&](int slot) { return Expr(builder.scalar(slot, problem.scalar_type)); };
  const bool training = static_cast<bool>(tensor(P::kSum));
  const Expr mean = training ? tensor(P::kSum) / scalar(P::kCount) : tensor(P::kRunningMean);
  const Expr variance = training ? max(tensor(P::kSquareSum) / scalar(P::kCount) - mean * mean, 0.0, true)
                                 : tensor(P::kRunningVariance);
  const Expr inverse = inverse_deviation(variance, scalar(P::kEpsilon)),
             scale = affine(inverse, tensor(P::kScale), {});

  std::vector<Output> outputs;
  const auto store = [&](int slot, const Expr& value) {
    if (tensor(slot)) outputs.emplace_back(tensor(slot), value);
  };
  store(P::kNewScale, scale);
  store(P::kNewShift, affine(-mean * scale, {}, tensor(P::kShift)));
  store(P::kMean, mean);
  store(P::kInverseDeviation, inverse);
  const auto update = [&](int slot, const Expr& latest) {
    if (training && tensor(slot)) store(slot, running_average(tensor(slot), latest, scalar(P::kFactor)));
  };
  update(P::kRunningMean, mean);
  update(P::kRunningVariance, unbiased(variance, scalar(P::kCount)));
  if (!outputs.empty()) builder.map_all(outputs);
}

}  // namespace zdnn
