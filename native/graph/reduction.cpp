#include "graph/reduction.hpp"

#include <algorithm>

#include "graph/lowerer.hpp"
#include "ops/reduction.hpp"

namespace zdnn::graph {

ReductionNode::ReductionNode(cudnnReduceTensorOp_t kind, const TensorRef& x, const TensorRef& y)
    : Node("reduction", {x}, {y}), kind_(kind) {
  const auto divides = [](int64_t kept, int64_t size) { return size % kept == 0; };
  ZDNN_REQUIRE_SHAPE(
      std::equal(y->dims().begin(), y->dims().end(), x->dims().begin(), x->dims().end(), divides), *x,
      " cannot be reduced to ", *y);
}

void ReductionNode::lower(Lowerer& lowerer) const {
  PlanBuilder& builder = lowerer.builder();
  const TensorRef& y = outputs()[0];
  // As in NVIDIA's library, a NaN loses to a number.
  const Reduction reduction{static_cast<Reduction::Kind>(kind_), false};
  Tensor src = lowerer.read(inputs()[0]);
  Dims kept = y->dims();
  for (int axis = y->rank() - 1; axis >= 0; --axis) {
    if (kept[axis] == 1 || kept[axis] == src.dims()[axis]) continue;
    src = src.split(axis, kept[axis]);
    kept = kept.inserted(axis + 1, 1);
  }
  const Output output = lowerer.output(y);
  if (kept == y->dims()) return reduce(builder, reduction, src, output);
  builder.produce(output, Layout::packed(y->type(), y->dims()),
                  [&](const Tensor& result) { reduce(builder, reduction, src, *result.reshaped(kept)); });
}

}  // namespace zdnn::graph
