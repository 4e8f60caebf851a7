#include "graph/random.hpp"

#include "backend/operations.hpp"

namespace zdnn::backend {
namespace {

Distribution distribution_of(const Descriptor& rng) {
  switch (rng.choice<cudnnRngDistribution_t>(CUDNN_ATTR_RNG_DISTRIBUTION)) {
    case CUDNN_RNG_DISTRIBUTION_UNIFORM:
      return {Distribution::uniform, rng.real(CUDNN_ATTR_RNG_UNIFORM_DIST_MINIMUM),
              rng.real(CUDNN_ATTR_RNG_UNIFORM_DIST_MAXIMUM)};
    case CUDNN_RNG_DISTRIBUTION_NORMAL:
      return {Distribution::normal, rng.real(CUDNN_ATTR_RNG_NORMAL_DIST_MEAN),
              rng.real(CUDNN_ATTR_RNG_NORMAL_DIST_STANDARD_DEVIATION)};
    default: return {Distribution::bernoulli, rng.real(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY)};
  }
}

}  // namespace

void check_rng(const Descriptor& rng) {
  const auto [kind, first, second] = distribution_of(rng);
  ZDNN_REQUIRE(kind != Distribution::bernoulli || first >= 0, "CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY is ",
               first, "; it must not be negative");
  ZDNN_REQUIRE(kind != Distribution::uniform || first <= second, "CUDNN_ATTR_RNG_UNIFORM_DIST_MAXIMUM is ",
               second, ", below the minimum, ", first);
  ZDNN_REQUIRE(kind != Distribution::normal || second >= 0,
               "CUDNN_ATTR_RNG_NORMAL_DIST_STANDARD_DEVIATION is ", second, "; it must not be negative");
}

graph::NodeRef make_random_node(const Descriptor& operation) {
  const graph::TensorRef seed = optional_tensor_at(operation, CUDNN_ATTR_OPERATION_RNG_SEED);
  const graph::Random random{distribution_of(operation.child(CUDNN_ATTR_OPERATION_RNG_DESC)),
                             seed ? 0 : operation.integer(CUDNN_ATTR_OPERATION_RNG_SEED), seed,
                             optional_tensor_at(operation, CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC)};
  return std::make_shared<graph::RandomNode>(random, tensor_at(operation, CUDNN_ATTR_OPERATION_RNG_YDESC));
}

}  // namespace zdnn::backend
