#pragma once

#include "graph/sequence_lengths.hpp"
#include "plan/expr.hpp"

namespace zdnn::graph {

// y is x where a comparison holds, and `fill` (by default -inf) elsewhere. With diagonal = row + key length -
// query length, it compares column + left with the diagonal or, if there is no `left`, diagonal + right with
// the column.
struct BandMask {
  cudnnPointwiseMode_t comparison;
  TensorRef x, y, fill;
  TensorRef left, right;
  SequenceLengths queries, keys;
};

class BandMaskNode : public Node {
 public:
  explicit BandMaskNode(const BandMask& mask);

  void lower(Lowerer& lowerer) const override;

  const TensorRef& x() const { return mask_.x; }
  // y, given x's value.
  Expr evaluate(Lowerer& lowerer, const Expr& x) const;

 private:
  BandMask mask_;
};

}  // namespace zdnn::graph
