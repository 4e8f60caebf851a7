#include "ops/ctc.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/ctc/ctc.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

Tensor in_real_rows(PlanBuilder& builder, const Tensor& tensor) {
  const DataType type = scalar_type(tensor.type());
  const bool fits = tensor.type() == type && tensor.layout.strides[2] == 1;
  return fits ? tensor : builder.as(tensor, Layout::packed(type, tensor.dims()));
}

Answer<> take_loss(PlanBuilder& builder, const CtcProblem& problem) {
  using P = CtcProblem;
  if (problem.has_device_targets) return Declined{"its labels are in device memory"};
  const Dims batch{problem.scores.dims[1]};
  const Tensor scores = in_real_rows(builder, builder.external(P::kScores, problem.scores));
  const Tensor gradients =
      problem.gradients.rank() ? builder.external(P::kGradients, problem.gradients) : Tensor{};
  const Tensor rows = gradients ? in_real_rows(builder, gradients) : Tensor{};
  const Tensor costs = builder.external(P::kCosts, Layout::packed(problem.scores.type, batch));
  builder.produce(costs, Layout::packed(scores.type(), batch), [&](const Tensor& real_costs) {
    std::vector<Use> uses{reads(scores)};
    // Host memory is never staged, so one plan serves any number of labels.
    for (int slot : {P::kLabels, P::kLabelLengths, P::kInputLengths})
      uses.push_back(reads(builder.scalar(slot, DataType::s32)));
    uses.push_back(writes(real_costs));
    if (gradients) uses.push_back(updates(rows));
    builder.kernel("ctc", uses,
                   ctc_kernel({scores.layout, rows.layout, problem.softmax, problem.zero_infeasible}));
  });
  if (rows.buffer != gradients.buffer) builder.map(gradients, rows);
  return Done{};
}

}  // namespace

void cpu::serve_ctc(Provider& provider) { provider.add(take_loss); }

}  // namespace zdnn
