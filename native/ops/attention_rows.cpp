#include "ops/attention_rows.hpp"

#include "plan/builder.hpp"

namespace zdnn {

bool Rows::operator==(const Rows& other) const {
  return data.same_view(other.data) && lengths.same_view(other.lengths) && pages.same_view(other.pages);
}

Tensor Rows::memory() const { return ragged ? data.reinterpreted(unmeasured_memory()) : data; }

Tensor Rows::padded(PlanBuilder& builder) const {
  return ragged ? padded_copy(builder, *ragged, data) : data;
}

void RowsOutput::produce_padded(PlanBuilder& builder, FunctionRef<void(const Output&)> compute) const {
  if (!ragged) return compute(*this);
  const Tensor padded = builder.temporary(padded_layout(*ragged));
  compute({padded, tail});
  builder.offer(UnpadRagged{*ragged, rows().memory(), padded});
}

}  // namespace zdnn
