// Attention, as work on scores [batch, head, query, key] that are never stored whole.
//
// Whatever lies between attention's matrix products is an elementwise Expr over the scores, so scales,
// biases, masks, ALiBi and dropout need no code of their own here.
#pragma once

#include "kernels/attention.hpp"
#include "ops/random_tensor.hpp"
#include "ops/row_softmax.hpp"
#include "ops/rows.hpp"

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

  // Without `may_fuse`, even the CPU engine takes the route of primitives.
  Scores(PlanBuilder& builder, const Dims& dims, bool may_fuse)
      : builder_(builder), dims_(dims), may_fuse_(may_fuse) {}

  // queries times keys', and `padding` beyond the lengths of either.
  Expr product(const Rows& queries, const Rows& keys, double padding = 0);
  Expr random(const RandomTensor& tensor);
  Tensor stand_in();

  PlanBuilder& builder() const { return builder_; }
  const Dims& dims() const { return dims_; }
  DataType type() const { return type_; }
  bool uses_host_kernel() const { return may_fuse_ && builder_.engine().is_host && type_ == DataType::f32; }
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

RowStatistics attend(Scores& scores, const Attention& attention, const Output& dst);

// One of attention's gradients: a sum over `value`, times `rows` unless the sum is a plain one. dst may have
// fewer heads than the scores, and then takes the sum of each group.
struct ScoreTotal {
  using Reduction = AttentionBackwardKernel::Reduction;

  Reduction reduction;
  Expr value;
  Rows rows;
  Output dst;
};

void add_up(Scores& scores, std::vector<ScoreTotal> totals);

}  // namespace zdnn
