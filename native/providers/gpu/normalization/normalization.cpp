// Takes the normalisations. Batch normalisation's forward directions are taken whole, because their small
// layers are bound by the number of launches.
#include "ops/batch_norm_results.hpp"
#include "providers/gpu/normalization/backward.hpp"
#include "providers/gpu/normalization/forward.hpp"
#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

Statistics new_statistics(PlanBuilder& builder, const Normalization& normalization, const Tensor& src) {
  const Layout layout = statistics_layout(src, normalization.kept);
  return {normalization.centred ? builder.temporary(layout) : Tensor{}, builder.temporary(layout)};
}

Answer<Statistics> take_measure(PlanBuilder& builder, const Measure& work) {
  if (const auto obstacle = obstacle_to_normalizing(builder, work.src, work.normalization.kept))
    return *obstacle;
  Statistics statistics = new_statistics(builder, work.normalization, work.src);
  statistics.variance = builder.temporary(statistics.inverse_deviation.layout);
  add_measurement(builder, work.normalization, work.src, statistics, {}, std::nullopt);
  return statistics;
}

Answer<Statistics> take_normalize(PlanBuilder& builder, const Normalize& work) {
  if (const auto obstacle = obstacle_to_normalizing(builder, work.src, work.normalization.kept))
    return *obstacle;
  const Statistics statistics = new_statistics(builder, work.normalization, work.src);
  add_measurement(builder, work.normalization, work.src, statistics, {},
                  Affine{work.scale, work.shift, work.dst});
  return statistics;
}

Answer<> take_store_normalized(PlanBuilder& builder, const StoreNormalized& work) {
  add_normalized(builder, work.src, work.statistics, 0.0, {work.scale, work.shift, work.dst});
  return Done{};
}

template <class Problem>
Affine affine_of(PlanBuilder& builder, const Problem& problem) {
  const Layout& parameters = problem.norm.parameters;
  const auto [dst, mask] = results_of(builder, problem);
  return {builder.external(Problem::kScale, parameters), builder.external(Problem::kShift, parameters), dst,
          mask};
}

Answer<> take_inference(PlanBuilder& builder, const BatchNormInferenceProblem& problem) {
  using P = BatchNormInferenceProblem;
  const BatchNorm& norm = problem.norm;
  const Statistics statistics{
      builder.external(P::kMean, norm.statistics), {}, builder.external(P::kVariance, norm.statistics)};
  add_normalized(builder, builder.external(P::kSrc, norm.src), statistics, double{norm.epsilon},
                 affine_of(builder, problem));
  return Done{};
}

Answer<> take_training(PlanBuilder& builder, const BatchNormTrainingProblem& problem) {
  using P = BatchNormTrainingProblem;
  const BatchNorm& norm = problem.norm;
  const Tensor src = builder.external(P::kSrc, norm.src);
  const Normalization normalization{norm.statistics.dims, true, double{norm.epsilon}};
  if (const auto obstacle = obstacle_to_normalizing(builder, src, normalization.kept)) return *obstacle;
  if (!norm.statistics.matches(statistics_layout(src, normalization.kept)))
    return Declined{"the statistics are not laid out in the order of src"};

  const auto statistic = [&](int slot, bool is_wanted) {
    return is_wanted ? builder.external(slot, norm.statistics) : Tensor{};
  };
  const Statistics statistics =
      problem.saves_statistics ? Statistics{statistic(P::kMean, true), statistic(P::kInverseDeviation, true)}
                               : new_statistics(builder, normalization, src);
  const RunningAverages running{statistic(P::kRunningMean, problem.runs_mean),
                                statistic(P::kRunningVariance, problem.runs_variance),
                                builder.scalar(P::kFactor, DataType::f32)};
  add_measurement(builder, normalization, src, statistics, running, affine_of(builder, problem));
  return Done{};
}

}  // namespace

void serve_normalization(Provider& provider) {
  provider.add(take_measure);
  provider.add(take_normalize);
  provider.add(take_store_normalized);
  provider.add(take_normalize_backward);
  provider.add(take_inference);
  provider.add(take_training);
}

}  // namespace zdnn::gpu
