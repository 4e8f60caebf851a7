#pragma once

#include "plan/builder.hpp"
#include "providers/cpu/common/kernel_tensor.hpp"

namespace zdnn {

// Numbers a host kernel's operands as they are named. An empty Tensor gives an absent KernelTensor.
class OperandList {
 public:
  KernelTensor input(const Tensor& tensor) { return add(reads(tensor)); }
  KernelTensor output(const Tensor& tensor) { return add(writes(tensor)); }

  const std::vector<Use>& uses() const { return uses_; }

 private:
  KernelTensor add(const Use& use) {
    if (!use.tensor) return {};
    uses_.push_back(use);
    return {static_cast<int>(uses_.size()) - 1, use.tensor.layout};
  }

  std::vector<Use> uses_;
};

}  // namespace zdnn
