// The edges of a graph network, as compressed sparse columns: the edges into each target node are adjacent.
#pragma once

#include "ops/indexed_rows.hpp"

namespace zdnn {

struct GraphShape {
  // The first slots of every problem on a graph.
  enum Slot { kOffsets, kSources, kEdgeRows, kSlots };

  DataType index_type;
  int64_t sources, targets, edges;
  Flag has_edge_rows;  // The caller's tensors list the edges in another order, which that slot gives.
};

// Moves rows between nodes and edges. A run whose indices do not fit the shape is refused before it writes.
class Edges {
 public:
  Edges(PlanBuilder& builder, const GraphShape& shape);

  const Tensor& sources() const { return sources_; }
  const Tensor& targets() const { return targets_; }
  // The row of each edge in the caller's tensors.
  Tensor callers_rows() const;

  // For each edge, the row of its node.
  Tensor from_sources(const Tensor& nodes) const { return gather_rows(builder_, nodes, sources_); }
  Tensor from_targets(const Tensor& nodes) const { return gather_rows(builder_, nodes, targets_); }

  // For each node, the rows of its edges combined.
  Tensor to_sources(const Tensor& edges) const {
    return scatter_rows(builder_, edges, sources_, shape_.sources);
  }
  Tensor to_targets(const Tensor& edges, const Reduction& reduction = {}) const {
    return scatter_rows(builder_, edges, targets_, shape_.targets, reduction);
  }

  // Between our order of the edges and the caller's.
  Tensor load(const Tensor& callers) const;
  void store(const Tensor& callers, const Tensor& edges) const;

 private:
  PlanBuilder& builder_;
  GraphShape shape_;
  Tensor sources_, targets_, callers_rows_;
};

// `value` in a new packed f32 temporary.
Tensor as_floats(PlanBuilder& builder, const Dims& dims, const Expr& value);
// The sums of `value`, which has the dimensions `dims`, along one axis, which keeps a size of 1.
Tensor summed(PlanBuilder& builder, const Dims& dims, const Expr& value, int axis);

}  // namespace zdnn
