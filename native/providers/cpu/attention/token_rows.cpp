#include "providers/cpu/attention/token_rows.hpp"

#include <algorithm>
#include <cmath>

#include "base/cpu.hpp"
#include "base/status.hpp"
#include "plan/elementwise_program.hpp"
#include "providers/cpu/common/block_copy.hpp"
#include "providers/cpu/common/thread_scratch.hpp"

namespace zdnn {

namespace {

// `memory` is the operand of `rows`.
TokenRows placed(const Rows& rows, const KernelTensor& memory, OperandList& operands) {
  TokenRows result;
  result.data = {memory.operand, rows.data.layout};
  if (rows.ragged) result.ragged = shape_of(*rows.ragged, operands);
  return result;
}

}  // namespace

TokenRows input_rows(const Rows& rows, OperandList& operands, const Dims& dims) {
  const Dims each{dims[0], dims[1], 1, 1};
  TokenRows result = placed(rows, operands.input(rows.memory()), operands);
  if (rows.lengths) result.lengths = operands.input(with_rank_of(rows.lengths, each).broadcast(each));
  result.pages = operands.input(rows.pages);
  result.batch_group = rows.pages ? 1 : dims[0] / rows.data.dims()[0];
  result.head_group = dims[1] / rows.data.dims()[1];
  return result;
}

TokenRows output_rows(const Rows& rows, OperandList& operands) {
  return placed(rows, operands.output(rows.memory()), operands);
}

TokenRows::Head TokenRows::head_at(KernelArgs args, int64_t batch, int64_t head) const {
  char* const first = data.at(args, batch / batch_group, head / head_group);
  if (!ragged) return {first, data.layout.dims[2]};
  const RaggedShape::Batch part = ragged->batch(args, batch / batch_group);
  return {first + part.offset * size_of(data.layout.type), part.layout.dims[2]};
}

void TokenRows::store(KernelArgs args, int64_t batch, int64_t head, int64_t first, int64_t count,
                      Matrix<const float> source) const {
  const auto& [type, dims, strides] = data.layout;
  const Head target = head_at(args, batch, head);
  for (int64_t token = first; token < std::min(first + count, target.tokens); ++token) {
    store_row(source.at(token - first, 0).data, type, target.first + token * strides[2] * size_of(type),
              strides[3], dims[3]);
  }
}

void TokenRows::load(KernelArgs args, int64_t batch, int64_t head, int64_t first, int64_t count,
                     Matrix<float> destination) const {
  const auto& [type, dims, strides] = data.layout;
  const Head unpaged = pages ? Head{nullptr, first + count} : head_at(args, batch, head);
  const double length =
      std::min<double>(lengths ? lengths.value_at(args, batch, head) : first + count, unpaged.tokens) - first;
  const int64_t present = length >= count ? count : length > 0 ? static_cast<int64_t>(std::ceil(length)) : 0;
  const bool by_rows = destination.column_stride == 1;
  // Each run of rows lies evenly spaced: the rest of a page, or all of them.
  for (int64_t row = 0, run = present; row < present; row += run) {
    const int64_t token = first + row;
    char* source;
    if (pages) {
      const double entry = pages.value_at(args, batch, 0, token / dims[2]);
      ZDNN_CHECK(entry >= 0 && entry < dims[0], CUDNN_STATUS_BAD_PARAM_OUT_OF_BOUND,
                 "the page table names page ", entry, " for token ", token, " of batch ", batch,
                 ", but the container has ", dims[0], " pages");
      source = data.at(args, static_cast<int64_t>(entry), head / head_group, token % dims[2]);
      run = std::min(present - row, dims[2] - token % dims[2]);
    } else {
      source = unpaged.first + token * strides[2] * size_of(type);
    }
    float* const target = destination.at(row, 0).data;
    if (by_rows) {
      read_block({type, source, run, features(), strides[2], strides[3]}, target, destination.row_stride);
    } else {
      read_block({type, source, features(), run, strides[3], strides[2]}, target, destination.column_stride);
    }
  }
  if (present == count) return;
  float* const rest = destination.at(present, 0).data;
  by_rows ? fill_block(0.f, count - present, features(), rest, destination.row_stride)
          : fill_block(0.f, features(), count - present, rest, destination.column_stride);
}

HostKernel gather_rows_kernel(const TokenRows& rows, const KernelTensor& destination) {
  return [=](KernelArgs args) {
    const auto& [type, dims, strides] = destination.layout;
    const int64_t heads = dims[1], tokens = dims[2], features = dims[3];
    const auto gather = [&, type = type, step = strides[3]](int64_t begin, int64_t end, int) {
      const ThreadScratch<float> values(features);
      for (int64_t row = begin; row < end; ++row) {
        const int64_t batch = row / tokens / heads, head = row / tokens % heads, token = row % tokens;
        rows.load(args, batch, head, token, 1, {values.data(), features});
        store_row(values.data(), type, destination.at(args, batch, head, token), step, features);
      }
    };
    parallel_for(dims[0] * heads * tokens, grain_for(features), gather);
  };
}

}  // namespace zdnn
