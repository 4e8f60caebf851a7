// The nodes that take the place of a score region.
#pragma once

#include "graph/score_region.hpp"

namespace zdnn::graph {

// One product, `softmax`, and one contraction that is linear in the softmax's result.
NodeRef fused_forward_node(const ScoreRegion& region, const Softmax& softmax);

// Any products, contractions and sums, with no softmax between them.
NodeRef fused_backward_node(const ScoreRegion& region);

}  // namespace zdnn::graph
