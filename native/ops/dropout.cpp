#include "ops/dropout.hpp"

#include <cstring>

#include "base/status.hpp"
#include "plan/builder.hpp"

namespace zdnn {

void require_known_format(const DropoutStates& states) {
  const DropoutStates ours;
  const bool is_foreign = std::memcmp(states.magic, ours.magic, sizeof ours.magic) != 0;
  ZDNN_SUPPORTED(is_foreign || states.format == ours.format, "the dropout states have format ", states.format,
                 "; this zdnn reads format ", ours.format);
}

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
