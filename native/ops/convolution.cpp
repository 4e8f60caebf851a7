#include "ops/convolution.hpp"

#include "base/status.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

Tensor with_window_flipped(Tensor weights) {
  for (int axis = 2; axis < weights.rank(); ++axis) weights = weights.flipped(axis);
  return weights;
}

Conv subject_of_question(const ConvProblem& problem) {
  const Tensor src{0, 0, problem.src}, weights{1, 0, problem.weights}, dst{2, 0, problem.dst};
  return {problem.direction, problem.geometry, src, weights, dst, Expr::result()};
}

}  // namespace

Dims conv_dst_dims(const ConvGeometry& geometry, const Dims& src, const char* src_name, const Dims& weights,
                   const char* weights_name) {
  const int spatial = geometry.strides.size();
  ZDNN_REQUIRE(src.size() == spatial + 2 && weights.size() == spatial + 2, src_name, " ", src, " and ",
               weights_name, " ", weights, " must have ", spatial + 2, " dimensions for a convolution over ",
               spatial);
  ZDNN_SUPPORTED(spatial >= 1 && spatial <= 3, "a convolution must have 1 to 3 spatial dimensions, not ",
                 spatial);
  ZDNN_REQUIRE(src[1] % weights[1] == 0 && weights[0] % (src[1] / weights[1]) == 0, "the ", src[1],
               " channels of ", src_name, " do not divide into groups for ", weights_name, " ", weights);
  Dims dst{src[0], weights[0]};
  for (int i = 0; i < spatial; ++i) {
    const int64_t padded = src[i + 2] + geometry.pads_before[i] + geometry.pads_after[i];
    ZDNN_SUPPORTED(weights[i + 2] <= INT32_MAX, "the window of ", weights_name, " ", weights, " is too long");
    const int64_t window = (weights[i + 2] - 1) * geometry.dilations[i] + 1;
    ZDNN_REQUIRE(window <= padded, "the window of ", weights_name, " spans ", window, " along dimension ",
                 i + 2, ", more than the ", padded, " of ", src_name, " with its padding");
    dst.push_back((padded - window) / geometry.strides[i] + 1);
  }
  return dst;
}

void conv_forward(PlanBuilder& builder, const ConvGeometry& geometry, const Tensor& src,
                  const Tensor& weights, const Output& dst) {
  const Tensor window = geometry.flip ? with_window_flipped(weights) : weights;
  builder.offer(Conv{ConvDirection::forward, geometry, src, window, dst.tensor, dst.tail});
}

void conv_backward_data(PlanBuilder& builder, const ConvGeometry& geometry, const Tensor& diff_dst,
                        const Tensor& weights, const Output& diff_src) {
  const Tensor window = geometry.flip ? with_window_flipped(weights) : weights;
  builder.offer(
      Conv{ConvDirection::backward_data, geometry, diff_src.tensor, window, diff_dst, diff_src.tail});
}

void conv_backward_weights(PlanBuilder& builder, const ConvGeometry& geometry, const Tensor& src,
                           const Tensor& diff_dst, const Output& diff_weights) {
  const Tensor& weights = diff_weights.tensor;
  if (!geometry.flip) {
    builder.offer(Conv{ConvDirection::backward_weights, geometry, src, weights, diff_dst, diff_weights.tail});
    return;
  }
  // The tail reads other tensors at unflipped positions, so the flip comes between the result and the tail.
  const Tensor raw = builder.temporary(weights.layout.compact(scalar_type(weights.type())));
  builder.offer(Conv{ConvDirection::backward_weights, geometry, src, raw, diff_dst, Expr::result()});
  builder.store(diff_weights, with_window_flipped(raw));
}

bool uses_winograd(const Engine& engine, const ConvProblem& problem) {
  return PlanBuilder::ask(engine, UsesWinograd{subject_of_question(problem)});
}

ConvOptions options_of(const Engine& engine, const ConvProblem& problem) {
  return PlanBuilder::ask(engine, OptionsOfConv{subject_of_question(problem)});
}

void lower(const ConvTrial& trial, PlanBuilder& builder) {
  const auto zeros = [&](const Layout& layout) { return builder.computed(layout.compact(layout.type), 0.0); };
  const ConvProblem& problem = trial.conv;
  const Conv conv{problem.direction,      problem.geometry,   zeros(problem.src),
                  zeros(problem.weights), zeros(problem.dst), Expr::result()};
  for (int64_t i = 0; i < trial.repeats; ++i) builder.offer(conv);
}

void conv_forward_of_callers(PlanBuilder& builder, const ConvProblem& problem, bool blends,
                             FunctionRef<Expr(const Tensor&)> tail_for) {
  using P = ConvProblem;
  const ConvLanes& lanes = problem.lanes;
  const Tensor src = unpacked(builder, P::kSrc, {problem.src, lanes.src});
  const Tensor weights =
      lanes.reordered ? unpacked_from_reordered(builder, builder.external(P::kWeights, problem.weights),
                                                problem.weights.dims)
                      : unpacked(builder, P::kWeights, {problem.weights, lanes.weights});
  write_packed(builder, P::kDst, {problem.dst, lanes.dst}, blends, [&](const Tensor& dst) {
    conv_forward(builder, problem.geometry, src, weights, {dst, tail_for(dst)});
  });
}

void lower(const ConvProblem& problem, PlanBuilder& builder) {
  using P = ConvProblem;
  const auto blended = [&](const Tensor& tensor) {
    return builder.blended(tensor, problem.blend, P::kAlpha);
  };
  if (problem.direction == ConvDirection::forward) {
    return conv_forward_of_callers(builder, problem, problem.blend.beta.kind != Factor::zero,
                                   [&](const Tensor& dst) { return blended(dst).tail; });
  }
  const Tensor src = builder.external(P::kSrc, problem.src), dst = builder.external(P::kDst, problem.dst);
  const Tensor weights = builder.external(P::kWeights, problem.weights);
  if (problem.direction == ConvDirection::backward_data) {
    return conv_backward_data(builder, problem.geometry, dst, weights, blended(src));
  }
  conv_backward_weights(builder, problem.geometry, src, dst, blended(weights));
}

void lower(const FusedConvProblem& problem, PlanBuilder& builder) {
  using P = ConvProblem;
  const ConvProblem& conv = problem.conv;
  const bool has_residual = conv.blend.beta.kind != Factor::zero;
  conv_forward_of_callers(builder, conv, has_residual && problem.residual_is_dst, [&](const Tensor& dst) {
    Expr sum = builder.scaled(Expr::result(), conv.blend.alpha, P::kAlpha);
    if (has_residual) {
      const Tensor residual =
          problem.residual_is_dst ? dst : unpacked(builder, FusedConvProblem::kResidual, problem.residual);
      sum = sum + builder.scaled(residual, conv.blend.beta, P::kBeta);
    }
    const Tensor bias = builder.external(FusedConvProblem::kBias, problem.bias);
    return activate(problem.activation,
                    sum + (conv.lanes.reordered ? bias_from_reordered(builder, bias) : bias));
  });
}

}  // namespace zdnn
