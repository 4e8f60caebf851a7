#include "ops/reduction.hpp"

#include "kernels/reduction.hpp"
#include "plan/builder.hpp"

namespace zdnn {

void reduce_sum(PlanBuilder& builder, const Tensor& src, const Output& dst) {
  // One run of neighbouring reduced axes at a time, the fastest first.
  const Dims& kept = dst.tensor.dims();
  const Dims order = src.layout.order();
  Tensor sums = builder.as(src, src.layout.compact(scalar_type(src.type())));
  while (sums.dims() != kept) {
    ReductionShape shape{1, 1, 1};
    Dims dims = sums.dims();
    for (int i = order.size() - 1; i >= 0; --i) {
      int64_t& size = dims[order[i]];
      const bool reduced = size != kept[order[i]] && shape.outer == 1;
      (reduced ? shape.length : shape.length == 1 ? shape.inner : shape.outer) *= size;
      if (reduced) size = 1;
    }
    const Tensor next = builder.temporary(Layout::packed(DataType::f64, dims, order));
    builder.kernel("sum", {reads(sums), writes(next)}, sum_kernel(shape, sums.type()));
    sums = next;
  }
  builder.store(dst, sums);
}

void lower(const SumProblem& problem, PlanBuilder& builder) {
  using P = SumProblem;
  reduce_sum(builder, builder.external(P::kSrc, problem.src),
             builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha));
}

}  // namespace zdnn
