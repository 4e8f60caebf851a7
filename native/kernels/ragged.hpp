// Ragged tensors, [batch, head, token, feature] or its transpose: each batch begins at an offset of its own
// and has only its own tokens.
#pragma once

#include "kernels/kernel_tensor.hpp"

namespace zdnn {

struct RaggedShape {
  Layout layout;  // The first stride means nothing.
  int64_t multiplier;
  KernelTensor offsets;  // One more than there are batches.
  // The tokens of each batch or, if there is one more, their running total. Without it, a batch has the
  // tokens that fit before the next one.
  KernelTensor counts;
  std::string name;

  struct Batch {
    int64_t offset;  // In elements.
    Layout layout;   // Of this batch alone.
  };
  Batch batch(KernelArgs args, int64_t number) const;
  // How much memory the tensor has.
  int64_t bytes(KernelArgs args) const;
};

// Copy between the ragged tensor and one of the same type and dimensions, which is padded with zeros.
HostKernel pad_ragged_kernel(const RaggedShape& shape, int ragged_operand, const KernelTensor& padded);
HostKernel unpad_ragged_kernel(const RaggedShape& shape, int ragged_operand, const KernelTensor& padded);

}  // namespace zdnn
