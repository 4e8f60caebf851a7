#include "providers/cpu/random/lower.hpp"

#include "base/cpu.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/cpu/random/dropout.hpp"

namespace zdnn {
namespace {

Answer<> take_dropout(PlanBuilder& builder, const DropoutProblem& problem) {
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
  return Done{};
}

Answer<> take_draw(PlanBuilder& builder, const DrawDropout& work) {
  builder.kernel("dropout states", {updates(work.states), reads(work.probability), writes(work.draw)},
                 dropout_draw_kernel());
  return Done{};
}

Answer<> take_drop_in_place(PlanBuilder& builder, const DropInPlace& work) {
  const auto& [draw, values] = work;
  builder.kernel("dropout", {reads(draw), updates(values)},
                 dropout_in_place_kernel(values.layout.count(), values.type()));
  return Done{};
}

Answer<> take_random(PlanBuilder& builder, const DrawRandom& work) {
  builder.produce(work.dst, Layout::packed(DataType::f32, work.dst.tensor.dims()), [&](const Tensor& result) {
    OperandList operands;
    const RandomValues values = random_values_of(work.random, operands);
    const KernelTensor y = operands.output(result);
    builder.kernel("random", operands.uses(), [values, y, first = work.first](KernelArgs args) {
      parallel_for(y.layout.count(), grain_for(8), [&](int64_t begin, int64_t end, int) {
        values.draw(args, first + begin, end - begin, args.get<float>(y.operand) + begin);
      });
    });
  });
  return Done{};
}

}  // namespace

void cpu::serve_random(Provider& provider) {
  provider.add(take_dropout);
  provider.add(take_draw);
  provider.add(take_drop_in_place);
  provider.add(take_random);
}

}  // namespace zdnn
