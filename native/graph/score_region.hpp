// Finds attention in a graph that spells it out: the nodes around a set of virtual tensors that all have the
// dimensions of the scores.
#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "graph/matmul.hpp"
#include "graph/paged_cache.hpp"
#include "graph/random.hpp"
#include "graph/reduction.hpp"
#include "graph/softmax.hpp"

namespace zdnn::graph {

struct ScoreRegion {
  // A matmul whose first factor is `scores`, or their transpose.
  struct Contraction {
    const MatmulNode* node;
    TensorRef scores;
    bool is_transposed;
    TensorRef result;  // The matmul's, or the sums of its groups of heads if nothing else needs it.
  };

  Dims dims;
  std::vector<NodeRef> nodes;  // All of them, with the elementwise ones, in the graph's order.

  std::vector<const MatmulNode*> products;  // These and the generators make scores.
  std::vector<const RandomNode*> generators;
  std::vector<const SoftmaxNode*> softmaxes;
  std::vector<Contraction> contractions;  // These and the reductions use them up.
  std::vector<const ReductionNode*> reductions;
  std::vector<const PagedCacheNode*> caches;  // They feed the matmuls and nothing else.
  std::vector<const Node*> transpositions;    // So do these. They would only copy a factor, padded or as f32.

  // Takes in more of the graph's nodes.
  void add(const Graph& graph, const std::vector<const Node*>& more);
  // Whether it can run as one node: none of its inputs is made from one of its results.
  bool is_convex(const Graph& graph) const;
};

// The region around a matmul's result. Nothing if some node would need those scores stored whole.
std::optional<ScoreRegion> find_score_region(const Graph& graph, const MatmulNode& product);

}  // namespace zdnn::graph
