#include "ops/dropout.hpp"
#include "plan/builder.hpp"

namespace zdnn {

Tensor dropout_draw(PlanBuilder& builder, int states_slot) {
  const Tensor states = builder.external(states_slot, bytes_layout(sizeof(DropoutStates)));
  const Tensor probability = builder.scalar(states_slot + 1, DataType::f64);
  const Tensor draw = builder.temporary(bytes_layout(sizeof(DropoutDraw)));
  builder.offer(DrawDropout{states, probability, draw});
  return draw;
}

void lower(const SeedDropoutProblem& problem, PlanBuilder& builder) {
  using P = SeedDropoutProblem;
  const Layout layout = bytes_layout(problem.bytes);
  builder.map(builder.external(P::kStates, layout), builder.by_value(P::kContents, layout));
}

}  // namespace zdnn
