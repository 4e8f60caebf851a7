// Reads attention's operands, which have one row for each token: [batch, head, token, feature].
#pragma once

#include "providers/cpu/common/kernel_tensor.hpp"
#include "providers/cpu/matmul/gemm.hpp"

namespace zdnn {

struct TokenRows {
  KernelTensor data;     // With `pages`: [page, head, token in the page, feature].
  KernelTensor lengths;  // [batch, head, 1, 1]. Rows from there on read as zeros, and are never touched.
  KernelTensor pages;    // [batch, 1, page number, 1]
  // How many neighbouring batches and heads of the caller's share one of the data's.
  int64_t batch_group = 1, head_group = 1;

  int64_t features() const { return data.layout.dims[3]; }

  // Converts `count` rows from `first` on into the rows of `destination`, which has a stride of 1.
  void load(KernelArgs args, int64_t batch, int64_t head, int64_t first, int64_t count,
            Matrix<float> destination) const;
};

// Writes every row to `destination`, which has any strides.
HostKernel gather_rows_kernel(const TokenRows& rows, const KernelTensor& destination);

}  // namespace zdnn
