// Work on ragged rows, through padded copies.
#include "ops/attention_rows.hpp"
#include "ops/reduction.hpp"
#include "plan/builder.hpp"
#include "providers/composite/provider.hpp"

namespace zdnn {
namespace {

Answer<> take_dot_products(PlanBuilder& builder, const DotRows& work) {
  const Tensor first = work.first.padded(builder), second = work.second.padded(builder);
  const Tensor terms = builder.computed(Layout::packed(DataType::f32, first.dims()), first * second);
  reduce(builder, {Reduction::sum}, terms, work.dst);
  return Done{};
}

Answer<> take_conversion(PlanBuilder& builder, const ConvertRows& work) {
  const Tensor src = work.src.padded(builder);
  RowsOutput(work.dst).produce_padded(builder, [&](const Output& dst) { builder.store(dst, src); });
  return Done{};
}

}  // namespace

void composite::serve_ragged_rows(Provider& provider) {
  provider.add(take_dot_products);
  provider.add(take_conversion);
}

}  // namespace zdnn
