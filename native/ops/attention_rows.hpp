#pragma once

#include <optional>

#include "ops/ragged.hpp"
#include "plan/expr.hpp"

namespace zdnn {

// An operand of attention, which has one row for each token. Its batches and heads divide those of the
// scores.
struct Rows {
  Tensor data;  // [batch, head, token, feature], or with `pages` [page, head, token in the page, feature].
  Tensor lengths = {};  // Rows from there on read as zeros, and are never touched.
  Tensor pages = {};    // [batch, 1, page number, 1]
  // If it is set, `data` has the first stride 0, and each batch begins at its offset from there. The tokens
  // that a batch lacks read as zeros.
  std::optional<RaggedTensor> ragged = {};

  int64_t features() const { return data.dims()[3]; }
  bool operator==(const Rows& other) const;

  // What a step that finds ragged batches by itself lists as its operand.
  Tensor memory() const;
  // `data` for any other step: a copy, if it is ragged.
  Tensor padded(PlanBuilder& builder) const;
};

// Where one of attention's results goes. A ragged one is as in Rows, and has no tail.
struct RowsOutput : Output {
  using Output::Output;
  RowsOutput(const Output& output) : Output(output) {}
  explicit RowsOutput(const Rows& rows) : Output(rows.data), ragged(rows.ragged) {}

  Rows rows() const { return {tensor, {}, {}, ragged}; }
  // Has `compute` fill the output itself or, if that is ragged, a padded tensor whose tokens are then stored.
  void produce_padded(PlanBuilder& builder, FunctionRef<void(const Output&)> compute) const;

  std::optional<RaggedTensor> ragged;
};

// Copies paged rows into dst, [batch, head, token, feature].
struct GatherPages {
  static constexpr char kName[] = "paged cache load";

  Rows rows;
  Tensor dst;
};

// The little that a backward graph does to ragged tensors outside attention's products, without padded copies
// of them. Both take f32, f16 and bf16, and rows with the same dimensions and with neither lengths nor pages.

// dst[batch, head, token, 0] is the sum of the products of the token's features. It is packed, and f32.
struct DotRows {
  static constexpr char kName[] = "dot products of ragged rows";

  Rows first, second;
  Tensor dst;
};

struct ConvertRows {
  static constexpr char kName[] = "conversion of ragged rows";

  Rows src, dst;
};

inline bool has_row_kernels(DataType type) {
  return type == DataType::f32 || type == DataType::f16 || type == DataType::bf16;
}

}  // namespace zdnn
