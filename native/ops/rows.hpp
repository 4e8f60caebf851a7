#pragma once

#include "kernels/token_rows.hpp"
#include "ops/operand_list.hpp"

namespace zdnn {

// An operand of attention, as in TokenRows. Its batches and heads divide those of the scores.
struct Rows {
  Tensor data;
  Tensor lengths = {};
  Tensor pages = {};

  int64_t features() const { return data.dims()[3]; }
  bool operator==(const Rows& other) const;
  // `dims` begin with the batches and the heads for which the kernel will ask.
  TokenRows for_kernel(OperandList& operands, const Dims& dims) const;
};

// Copies paged rows into dst, [batch, head, token, feature].
void gather_pages(PlanBuilder& builder, const Rows& rows, const Tensor& dst);

}  // namespace zdnn
