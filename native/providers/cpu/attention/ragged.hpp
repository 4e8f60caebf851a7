#pragma once

#include "ops/ragged.hpp"
#include "providers/cpu/common/operand_list.hpp"

namespace zdnn {

// A RaggedTensor, as a kernel sees it.
struct RaggedShape {
  Layout layout;
  int64_t multiplier;
  KernelTensor offsets, counts;
  std::string name;

  struct Batch {
    int64_t offset;  // In elements.
    Layout layout;   // Of this batch alone.
  };
  Batch batch(KernelArgs args, int64_t number) const;
  // How much memory the tensor has.
  int64_t bytes(KernelArgs args) const;
};

RaggedShape shape_of(const RaggedTensor& ragged, OperandList& operands);

// Copy between the ragged tensor and one of the same type and dimensions, which is padded with zeros.
HostKernel pad_ragged_kernel(const RaggedShape& shape, int ragged_operand, const KernelTensor& padded);
HostKernel unpad_ragged_kernel(const RaggedShape& shape, int ragged_operand, const KernelTensor& padded);

}  // namespace zdnn
