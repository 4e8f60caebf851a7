// Each target node of a graph combines what its edges bring. All tensors are packed, with a row for each node
// or edge. A node without edges gets zeros. Backward, the slots of the features take their gradients.
#pragma once

#include "ops/graph_edges.hpp"

namespace zdnn {

// A row of the result is: the sources' features combined, the edges' features combined, the node's own.
struct AggregationProblem {
  enum Slot { kNodeFeatures = GraphShape::kSlots, kEdgeFeatures, kOwnFeatures, kResult, kPositions };

  GraphShape graph;
  DataType type;
  int64_t node_width, edge_width, own_width;  // Any may be 0.
  // A sum, mean, minimum or maximum. The last two have positions: the source node or the edge's row from
  // which each value came, or -1.
  Reduction reduction;
  Flag is_backward;
};

// Edges have types. The sources' features are summed for each type, and each basis weighs those sums. Without
// weights, each type is a basis. A row of the result is the bases, and then perhaps the node's own features.
struct TypedAggregationProblem {
  enum Slot { kTypes = GraphShape::kSlots, kFeatures, kWeights, kResult, kDiffFeatures, kDiffWeights };

  GraphShape graph;
  int64_t types, bases, width;
  Flag has_weights, appends_own;
  Flag takes_means;                              // Of each type's edges, in place of sums.
  Flag wants_diff_features, wants_diff_weights;  // With either, the pass is backward.
};

void lower(const AggregationProblem& problem, PlanBuilder& builder);
void lower(const TypedAggregationProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
