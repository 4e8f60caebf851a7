#pragma once

#include "graph/node.hpp"
#include "ops/attention_rows.hpp"

namespace zdnn::graph {

// Refuses a table, [batch, 1, page number, 1], that cannot place `tokens` tokens of each batch in the
// container, [page, head, token in the page, feature].
void check_pages(const TensorSpec& container, const TensorSpec& table, int64_t batches, int64_t tokens);

// y is [batch, head, token, feature] or, as attention's first product takes its keys, the transpose of that.
// Tokens beyond the lengths are zeros.
class PagedCacheNode : public Node {
 public:
  PagedCacheNode(const TensorRef& container, const TensorRef& table, const TensorRef& lengths,
                 const TensorRef& y);

  void lower(Lowerer& lowerer) const override;
  bool takes_ragged_tensors() const override { return true; }

  const TensorRef& lengths() const { return inputs()[2]; }
  bool is_transposed() const { return is_transposed_; }
  Rows read(Lowerer& lowerer) const;

 private:
  bool is_transposed_;
};

}  // namespace zdnn::graph
