#include "ops/rows.hpp"

#include "plan/program.hpp"

namespace zdnn {

bool Rows::operator==(const Rows& other) const {
  return data.same_view(other.data) && lengths.same_view(other.lengths) && pages.same_view(other.pages);
}

TokenRows Rows::for_kernel(OperandList& operands, const Dims& dims) const {
  const Dims each{dims[0], dims[1], 1, 1};
  return {operands.input(data),
          operands.input(lengths ? with_rank_of(lengths, each).broadcast(each) : lengths),
          operands.input(pages), pages ? 1 : dims[0] / data.dims()[0], dims[1] / data.dims()[1]};
}

void gather_pages(PlanBuilder& builder, const Rows& rows, const Tensor& dst) {
  OperandList operands;
  const TokenRows source = rows.for_kernel(operands, dst.dims());
  const KernelTensor destination = operands.output(dst);
  builder.kernel("paged cache load", operands.uses(), gather_rows_kernel(source, destination));
}

}  // namespace zdnn
