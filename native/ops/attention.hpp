// Attention, as work on scores [batch, head, query, key] that are never stored whole.
//
// Whatever lies between attention's matrix products is an elementwise Expr over the scores, so scales,
// biases, masks, ALiBi and dropout need no code of their own here.
#pragma once

#include "ops/attention_rows.hpp"
#include "ops/random_tensor.hpp"
#include "ops/row_softmax.hpp"
#include "plan/builder.hpp"

namespace zdnn {

// The leaves of such expressions. Each is the load of a stand-in, a tensor that never gets memory.
class Scores {
 public:
  struct Product {
    Tensor stand_in;
    Rows queries, keys;
  };
  struct Random {
    Tensor stand_in;
    RandomTensor tensor;
  };

  // Without `may_fuse`, no provider uses a fused kernel.
  Scores(PlanBuilder& builder, const Dims& dims, bool may_fuse)
      : builder_(builder), dims_(dims), may_fuse_(may_fuse) {}

  // queries times keys', and `padding` beyond the lengths of either.
  Expr product(const Rows& queries, const Rows& keys, double padding = 0);
  Expr random(const RandomTensor& tensor);
  Tensor stand_in();

  PlanBuilder& builder() const { return builder_; }
  const Dims& dims() const { return dims_; }
  DataType type() const { return type_; }
  bool may_fuse() const { return may_fuse_; }
  const std::vector<Product>& products() const { return products_; }
  const std::vector<Random>& randoms() const { return randoms_; }

 private:
  PlanBuilder& builder_;
  Dims dims_;
  bool may_fuse_;
  DataType type_ = DataType::f32;
  std::vector<Product> products_;
  std::vector<Random> randoms_;
};

// `value` where the index along `axis` is below `lengths`, which may be empty, and `padding` from there on.
Expr within(const Tensor& lengths, int axis, const Expr& value, double padding);

// dst = weights(softmax(scores)) values
struct Attention {
  Expr scores;   // Holds the one product.
  Expr weights;  // A tail that is linear in the softmax's result, such as dropout.
  Tensor sink;   // May be empty.
  Rows values;
};

RowStatistics attend(Scores& scores, const Attention& attention, const RowsOutput& dst);

// One of attention's gradients: a sum over `value`, times `rows` unless the sum is a plain one. dst may have
// fewer heads than the scores, and then takes the sum of each group.
struct ScoreTotal {
  enum class Reduction {
    over_keys,     // value times rows
    over_queries,  // value' times rows
    broadcast,     // Along dst's axes of size 1.
    largest,       // No sum, but each row's largest magnitude. dst is packed, and has the scores' type.
  };

  // One that is not a product, and so has no rows.
  static ScoreTotal of_values(Reduction reduction, const Expr& value, const Tensor& dst);

  bool is_product() const {
    return reduction == Reduction::over_keys || reduction == Reduction::over_queries;
  }

  Reduction reduction;
  Expr value;
  Rows rows;
  RowsOutput dst;
};

void add_up(Scores& scores, std::vector<ScoreTotal> totals);

// The work that `attend` and `add_up` offer.
struct Attend {
  static constexpr char kName[] = "attention";

  Scores& scores;
  Attention attention;
  RowsOutput dst;
  RowStatistics statistics;
};

struct AddUp {
  static constexpr char kName[] = "attention backward";

  Scores& scores;
  std::vector<ScoreTotal> totals;  // Their values are 0 in the padding.
};

// Stores sums that may have more heads than dst, whose groups are then added up, and more columns.
void finish_total(PlanBuilder& builder, const Tensor& padded, const RowsOutput& dst);

// For a taker of AddUp. Gives `add` the totals with each dst replaced by a plain, packed tensor of the
// scores' type, and then stores those. `dims_of_sums` gives the dimensions of a product's, which may have
// more heads and columns than its dst, or nothing to leave that dst as it is.
void add_up_packed(PlanBuilder& builder, const AddUp& work,
                   FunctionRef<std::optional<Dims>(const RowsOutput& dst)> dims_of_sums,
                   FunctionRef<void(const std::vector<ScoreTotal>&)> add);

}  // namespace zdnn
