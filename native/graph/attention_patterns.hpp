// Recognises attention in graphs that spell it out, as cudnn-frontend's do.
#pragma once

#include "graph/graph.hpp"

namespace zdnn::graph {

// The same computation, with each attention that can run in blocks as one node.
Graph with_fused_attention(const Graph& graph);

// cudnn-frontend's backward graph leaves the minus sign out of a sink's gradient, and NVIDIA's library
// supplies it. So does this.
Graph with_signed_sink_gradient(const Graph& graph);

}  // namespace zdnn::graph
