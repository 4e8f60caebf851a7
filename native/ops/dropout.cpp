#include "ops/dropout.hpp"

#include "ops/opaque.hpp"

namespace zdnn {

Tensor dropout_draw(PlanBuilder& builder, int states_slot) {
  const Tensor states = builder.external(states_slot, bytes_layout(sizeof(DropoutStates)));
  const Tensor probability = builder.scalar(states_slot + 1, DataType::f64);
  const Tensor draw = builder.temporary(bytes_layout(sizeof(DropoutDraw)));
  builder.kernel("dropout states", {updates(states), reads(probability), writes(draw)},
                 dropout_draw_kernel());
  return draw;
}

void lower(const SeedDropoutProblem& problem, PlanBuilder& builder) {
  using P = SeedDropoutProblem;
  const Layout layout = bytes_layout(problem.bytes);
  builder.map(builder.external(P::kStates, layout), builder.by_value(P::kContents, layout));
}

void lower(const DropoutProblem& problem, PlanBuilder& builder) {
  using P = DropoutProblem;
  const Layout layout = Layout::packed(scalar_type(problem.src.type), problem.src.dims);
  const int64_t count = layout.count();
  const Tensor mask = builder.external(P::kMask, bytes_layout(dropout_mask_bytes(count)));
  const Tensor src = builder.as(builder.external(P::kSrc, problem.src), layout);
  builder.produce(builder.external(P::kDst, problem.dst), layout, [&](const Tensor& dst) {
    if (problem.backward) {
      const Tensor probability = builder.scalar(P::kProbability, DataType::f64);
      builder.kernel("dropout backward", {reads(probability), reads(src), writes(dst), reads(mask)},
                     dropout_backward_kernel(count, layout.type));
    } else {
      const Tensor draw = dropout_draw(builder, P::kStates);
      builder.kernel("dropout", {reads(draw), reads(src), writes(dst), writes(mask)},
                     dropout_forward_kernel(count, layout.type));
    }
  });
}

}  // namespace zdnn
