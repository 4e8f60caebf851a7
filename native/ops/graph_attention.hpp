// Attention along the edges of a graph: each head of a target node takes the softmax of its edges' logits,
// and sums their values with those weights. All tensors are packed. Features have a row for each node or
// edge, and scores are float, [head, edge].
#pragma once

#include <cudnn.h>

#include "ops/graph_edges.hpp"

namespace zdnn {

struct GraphAttentionProblem {
  enum Kind : int64_t {
    gat,     // logit = activation(weights . (source, target, edge)), value = source
    gat_v2,  // logit = weights . activation(source + target + edge), value = source
    dot  // logit = target . (source + edge) times its weight and the scale, plus its bias; value = values +
         // edge
  };
  enum Slot {
    kSource = GraphShape::kSlots,
    kTarget,
    kValues,
    kEdge,
    kWeights,
    kScoreBias,  // This and the next, and their gradients, are always in the graph's own order of the edges.
    kScoreWeight,
    kDropout,
    kResult,  // Backward, its gradient.
    kScores,  // The logits; their softmax; with kScoreWeight, the dot products.
    kActivated,
    kDiffAttention,  // Of the softmax: before dropout for `dot`, and after it for the others.
    kDiffSource,     // With this one, the pass is backward.
    kDiffTarget,     // Without this one, the targets' gradient is added to the sources'.
    kDiffValues,
    kDiffEdge,
    kDiffWeights,
    kDiffScores,
    kDiffScoreBias,
    kDiffScoreWeight,
    kSlots
  };

  bool has(Slot slot) const { return given_slots >> slot & 1; }

  Kind kind;
  GraphShape graph;
  int64_t heads, width, edge_width;  // The widths are those of one head.
  Flag averages_heads;
  Wide<cudnnGnnActivationOp_t> activation;
  Real alpha;  // The slope of the leaky and the scalar activations.
  Real scale = 1.0;
  DataType type, gradient_type = type, weight_gradient_type = type;
  int64_t given_slots = 0;  // A bit for each.
};

void lower(const GraphAttentionProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
