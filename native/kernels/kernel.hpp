// A host kernel is a closure over shapes, made once for a plan and given pointers on each run.
#pragma once

#include <functional>

#include "base/data_type.hpp"

namespace zdnn {

// The first element of each operand, in the order in which the lowering listed them.
struct KernelArgs {
  void* const* pointers;

  template <class T>
  T* get(int operand) const {
    return static_cast<T*>(pointers[operand]);
  }
};

// Several threads may run one kernel at once, so it keeps no state of its own.
using HostKernel = std::function<void(KernelArgs)>;

// Calls `body` with a float or a double, for `using T = decltype(zero)`. Kernels compute in these two types;
// lowerings convert to them.
template <class Body>
auto with_real_type(DataType type, const Body& body) {
  return type == DataType::f64 ? body(0.0) : body(0.0f);
}

}  // namespace zdnn
