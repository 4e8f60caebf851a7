// The arguments that the cudnnGnn* functions share.
#pragma once

#include "ops/graph_edges.hpp"
#include "plan/plan.hpp"

namespace zdnn {

GraphShape shape_of(const cudnnGnnCscGraph_t& graph);

// For the slots of GraphShape.
inline Optional<const void> offsets_of(const cudnnGnnCscGraph_t& graph) {
  return {graph.cscOffsets, "cscOffsets"};
}
inline Optional<const void> sources_of(const cudnnGnnCscGraph_t& graph) {
  return {graph.cscIndices, "cscIndices"};
}

// Refuses all but float, half and bfloat16.
DataType feature_type(cudnnDataType_t type, const char* name);

// Refuses all but 0 and 1.
bool truth_of(int flag, const char* name);

// Refuses rows of this width for the graph's nodes and edges, if they could not be addressed.
void require_room(const GraphShape& graph, int64_t width);

}  // namespace zdnn
