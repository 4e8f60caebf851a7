// Ragged tensors, [batch, head, token, feature] or its transpose: each batch begins at an offset of its own
// and has only its own tokens.
#pragma once

#include <string>
#include <vector>
#include "plan/tensor.hpp"

namespace zdnn {

class PlanBuilder;

// A transposed tensor has its neighbouring features on axis 2.
inline int token_axis(const Layout& ragged) {
  return ragged.strides[2] == 1 && ragged.strides[3] > 1 ? 3 : 2;
}

struct RaggedTensor {
  Layout layout;  // The first stride means nothing.
  int64_t multiplier;
  Tensor offsets;  // One more than there are batches.
  // The tokens of each batch or, if there is one more, their running total. If this is empty, a batch has the
  // tokens that fit before the next one.
  Tensor counts;
  std::string name;
};

// Stands for memory of unknown size, with gaps that a write must keep.
Layout unmeasured_memory();

// For a temporary that holds the tensor padded.
Layout padded_layout(const RaggedTensor& ragged);
// Such a temporary. `memory` is any view that begins where the offsets count from.
Tensor padded_copy(PlanBuilder& builder, const RaggedTensor& ragged, const Tensor& memory);

// These two copy between a ragged tensor's memory and a tensor of the same type and dimensions, which is
// padded with zeros.
struct PadRagged {
  static constexpr char kName[] = "padding of a ragged tensor";

  RaggedTensor ragged;
  Tensor memory, padded;
};

struct UnpadRagged {
  static constexpr char kName[] = "store of a ragged tensor";

  RaggedTensor ragged;
  Tensor memory, padded;
};

struct MeasureRagged {
  static constexpr char kName[] = "extents of ragged tensors";

  std::vector<RaggedTensor> tensors;
  Tensor extents;  // The bytes of each, as s64.
};

}  // namespace zdnn
