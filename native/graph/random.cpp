#include "graph/random.hpp"

#include "graph/lowerer.hpp"

namespace zdnn::graph {

void Random::check() const {
  for (const TensorRef& scalar : {seed, offset}) {
    ZDNN_REQUIRE_SHAPE(!scalar || scalar->layout.count() == 1, *scalar,
                       " is a random generator's seed or offset, so it must be a single element");
  }
}

RandomTensor Random::read(Lowerer& lowerer) const {
  return {distribution, fixed_seed, lowerer.read(seed), lowerer.read(offset)};
}

RandomNode::RandomNode(const Random& random, const TensorRef& y)
    : Node("random generator", {random.seed, random.offset}, {y}), random_(random) {
  random.check();
}

void RandomNode::lower(Lowerer& lowerer) const {
  const RandomTensor random = random_.read(lowerer);
  lowerer.builder().offer(DrawRandom{random, 0, lowerer.output(outputs()[0])});
}

}  // namespace zdnn::graph
