// cuDNN's legacy attention layer: projections, heads, an output projection, dropout and a residual.
#pragma once

#include <vector>
#include "plan/problem.hpp"
#include "plan/tensor.hpp"

namespace zdnn {

class PlanBuilder;

struct AttentionLayer {
  // In the order of cudnnMultiHeadAttnWeightKind_t.
  enum Part { queries, keys, values, output };

  DataType type;
  int64_t heads;
  int64_t sizes[3];        // Of the vectors that the caller gives.
  int64_t projections[4];  // Of one head's result, or of the output; 0 for no projection.
  Flag has_biases;

  int64_t depth(Part input) const { return projections[input] ? projections[input] : sizes[input]; }
  // A part's projection is a row-major matrix [rows, columns] on the right of its input. The heads lie side
  // by side.
  int64_t rows(Part part) const { return part == output ? columns(values) : sizes[part]; }
  int64_t columns(Part part) const;
  // cuDNN's layout: the four matrices, then their biases. In elements, and -1 for what is absent.
  int64_t matrix_offset(Part part) const;
  int64_t bias_offset(Part part) const;
  int64_t weight_count() const;
};

// What training keeps of sequences with so many vectors in all. It holds no pointers.
int64_t attention_reserve_bytes(const AttentionLayer& layer, int64_t query_vectors, int64_t key_vectors);

// Tensors are packed [batch, beam, step, head, feature].
struct HeadsShape {
  int64_t batch, heads;
  int64_t query_beams, key_beams;  // One beam of keys serves all queries, or each has its own.
  int64_t query_steps, key_steps;
  int64_t depth, value_depth;
};

// What may change between runs of one plan.
struct HeadsSettings {
  double scale;
  int32_t first_step;  // The position in its sequence of the first query that is given.
};

// What lies between the layer's projections, in f32 or f64.
struct Heads {
  static constexpr char kName[] = "attention heads";

  HeadsShape shape;
  Tensor settings;  // A HeadsSettings.
  // 32-bit integers. Lengths are [batch, beam]. A window is the first key of a query step and the end of its
  // keys.
  Tensor query_lengths, key_lengths, window_begins, window_ends;
  Tensor dropout;  // A DropoutDraw, or empty.
  Tensor queries, keys, values;
  Tensor output;  // Backward, its gradient, which is read. A query that sees no key gives zeros.
  std::vector<Tensor> gradients;  // Of the queries, the keys and the values; none forward.
};

struct AttentionLayerProblem {
  enum Pass : int64_t { inference, training, backward_data, backward_weights };
  enum Slot {
    kQueries,
    kKeys,
    kValues,
    kOutput,   // Or its gradient.
    kWeights,  // Or their gradient.
    kReserve,
    kSettings,  // A HeadsSettings, on the host.
    kQueryLengths,
    kKeyLengths,
    kWindowBegins,  // On the host, like the ends.
    kWindowEnds,
    kResiduals,
    kHeadsDropoutStates,
    kHeadsDropoutProbability,
    kOutputDropoutStates,
    kOutputDropoutProbability,
  };

  AttentionLayer layer;
  Pass pass;
  // Of each part: [batch, beam, step, vector]. The data gradient writes the first three, and reads none of
  // them.
  Layout data[4];
  Flag has_residuals = false, drops_heads = false, drops_output = false;
  Flag overwrites = false;  // The weights' gradient, instead of adding to it.
};

void lower(const AttentionLayerProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
