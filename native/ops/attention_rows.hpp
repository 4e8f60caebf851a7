#pragma once

#include "plan/tensor.hpp"

namespace zdnn {

// An operand of attention, which has one row for each token. Its batches and heads divide those of the
// scores.
struct Rows {
  Tensor data;  // [batch, head, token, feature], or with `pages` [page, head, token in the page, feature].
  Tensor lengths = {};  // Rows from there on read as zeros, and are never touched.
  Tensor pages = {};    // [batch, 1, page number, 1]

  int64_t features() const { return data.dims()[3]; }
  bool operator==(const Rows& other) const;
};

// Copies paged rows into dst, [batch, head, token, feature].
struct GatherPages {
  static constexpr char kName[] = "paged cache load";

  Rows rows;
  Tensor dst;
};

}  // namespace zdnn
