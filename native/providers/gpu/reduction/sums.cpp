#include "providers/gpu/reduction/sums.hpp"

namespace zdnn::gpu {
namespace {

void launch_sums(PlanBuilder& builder, const std::string& name, const Pass& pass, Sums sums) {
  sums.options.result_type = stored_type((sums.first ? sums.first : sums.second).type());
  launch(builder, name, pass.launch("sum"),
         {pass.in_packs(reads(sums.src)), pass.in_packs(reads(sums.weights)),
          pass.by_result(reads(pass.for_each_group(builder, sums.centres))),
          pass.by_result(reads(sums.factors)), pass.by_result(writes(sums.first)),
          pass.by_result(writes(sums.second)), fixed(pass.sweep()), fixed(sums.options)});
}

}  // namespace

void add_sums(PlanBuilder& builder, const std::string& name, const Runs& runs, const Sums& sums) {
  const Pass pass(profile_of(builder), runs, sums.src.type(), Pass::Aim::reduce);
  if (pass.is_last()) return launch_sums(builder, name, pass, sums);

  const auto partial = [&](const Tensor& result) {
    return result ? pass.partial_results(builder, scalar_type(sums.src.type())) : Tensor{};
  };
  Sums partials{partial(sums.first), partial(sums.second), sums.src, sums.weights, sums.centres};
  partials.options.takes_magnitudes = sums.options.takes_magnitudes;
  partials.options.keeps_apart = sums.options.keeps_apart;
  launch_sums(builder, name, pass, partials);
  add_up_both(builder, name, pass.results(), sums, partials.first, partials.second);
}

void add_up_both(PlanBuilder& builder, const std::string& name, const Runs& runs, const Sums& results,
                 const Tensor& first_terms, const Tensor& second_terms) {
  Sums sums = results;
  sums.src = second_terms ? second_terms : first_terms;
  sums.weights = second_terms ? first_terms : Tensor{};
  sums.centres = {};
  sums.options.keeps_apart = true;
  add_sums(builder, name, runs, sums);
}

}  // namespace zdnn::gpu
