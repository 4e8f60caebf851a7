// Where cudnn-frontend's attention graphs do not say what they mean. NVIDIA's library matches their patterns
// and computes what is meant, so zdnn mends them.
#pragma once

#include "graph/graph.hpp"
#include "graph/pointwise.hpp"

namespace zdnn::graph {

// In a softmax with a sink, the rows' maxima are declared with the dimensions of the scores. The first gives
// the operation that takes them an input of the right size; the second makes their reduction agree.
TensorRef as_row_maxima(const PointwiseSettings& settings, const TensorRef& x, const TensorSpec& y);
std::vector<NodeRef> with_row_maxima(std::vector<NodeRef> nodes);

// A sink's gradient lacks its minus sign, and does not leave out padded rows.
Graph with_signed_sink_gradient(const Graph& graph);

}  // namespace zdnn::graph
