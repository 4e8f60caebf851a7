#include "ops/ragged.hpp"

#include "plan/builder.hpp"

namespace zdnn {

Layout unmeasured_memory() { return {DataType::u8, {2}, {int64_t{1} << 48}}; }

Layout padded_layout(const RaggedTensor& ragged) { return ragged.layout.compact(ragged.layout.type); }

Tensor padded_copy(PlanBuilder& builder, const RaggedTensor& ragged, const Tensor& memory) {
  const Tensor padded = builder.temporary(padded_layout(ragged));
  builder.offer(PadRagged{ragged, memory.reinterpreted(unmeasured_memory()), padded});
  return padded;
}

}  // namespace zdnn
