// Reads attention's expressions as the one form that the kernels compute:
//
//   score = product * scale + bias, or an edge's fill on its far side
//
// A number "for each batch" is an expression of constants and of tensors that vary along no other axis.
#pragma once

#include "ops/attention.hpp"

namespace zdnn::gpu {

// Keeps the scores where query_sign * query + key_sign * key is below a limit. See shape.h.
struct MaskEdge {
  int query_sign, key_sign;
  bool keeps_limit;
  Expr limit, fill = kMaskedScore;  // For each batch.
  bool is_shifted = false, stops_gradient = false;
};

struct ScoreForm {
  Rows queries, keys, values;
  Expr scale = 1.0, weight_factor = 1.0;  // For each batch.
  std::optional<Expr> bias;
  std::vector<MaskEdge> edges;
  std::optional<RandomTensor> dropout;
};

struct ForwardForm {
  ScoreForm scores;
  RowsOutput dst;
};

// One kernel's share of the gradients. Masks of padding make the two kernels' edges differ.
struct GradientForm {
  std::vector<MaskEdge> edges;
  Expr factor;  // For each batch.
  RowsOutput dst;
};

// A sum of the slopes from which the queries' gradient is made.
struct BiasGradient {
  Expr factor;  // For each batch.
  Output dst;
};

struct BackwardForm {
  ScoreForm scores;
  Rows output_gradient;
  Expr statistics, mean_slopes;  // For each query.
  Expr product_factor;           // For each batch.
  GradientForm queries, keys;
  RowsOutput value_gradient;
  std::optional<BiasGradient> bias_gradient;
  std::vector<ScoreTotal> other_totals;
};

Answer<ForwardForm> read_form(const Attend& work);
Answer<BackwardForm> read_form(const AddUp& work);

// The dimensions that an expression varies along, and 1 for the others.
Dims extent_of(const Expr& expr, const Dims& scores);

}  // namespace zdnn::gpu
