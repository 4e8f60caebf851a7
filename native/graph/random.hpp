#pragma once

#include "graph/node.hpp"
#include "ops/random_tensor.hpp"

namespace zdnn::graph {

struct Random {
  Distribution distribution;
  int64_t fixed_seed = 0;
  TensorRef seed, offset;  // May be null.

  void check() const;
  RandomTensor read(Lowerer& lowerer) const;
};

class RandomNode : public Node {
 public:
  RandomNode(const Random& random, const TensorRef& y);

  void lower(Lowerer& lowerer) const override;

  const Random& random() const { return random_; }

 private:
  Random random_;
};

}  // namespace zdnn::graph
