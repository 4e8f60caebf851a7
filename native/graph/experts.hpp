// A mixture of experts, as in ops/grouped_matmul.hpp. Tokens and results are [1, row, feature].
#pragma once

#include "graph/node.hpp"

namespace zdnn::graph {

struct Experts {
  cudnnMoeGroupedMatmulMode_t mode;
  TensorRef tokens, weights, y;
  TensorRef offsets;  // The first row of each group, and perhaps the end of the last.
  // When gathering, row r reads token token_indices[r]. When scattering, it is stored as row
  // token_indices[r] top_k + choices[r].
  TensorRef token_indices, choices;
  int64_t top_k;
};

NodeRef experts_node(const Experts& experts);
NodeRef experts_backward_node(const TensorRef& tokens, const TensorRef& d_y, const TensorRef& offsets,
                              const TensorRef& d_weights);

// Refuses a tensor that is not a list of 32-bit or 64-bit integers. Returns its length.
int64_t length_of_list(const TensorSpec& list);

}  // namespace zdnn::graph
