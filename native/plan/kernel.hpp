// The work of a step is a closure over shapes, made once for a plan and given pointers on each run.
#pragma once

#include <functional>

#include "base/data_type.hpp"

namespace zdnn {

class Queue;

struct KernelArgs {
  void* const* pointers;   // The first element of each operand, in the order in which they were listed.
  Queue* queue = nullptr;  // For a step that enqueues its work.

  template <class T>
  T* get(int operand) const {
    return static_cast<T*>(pointers[operand]);
  }
};

// Several threads may run one step at once, so it keeps no state of its own.
using StepWork = std::function<void(KernelArgs)>;
// One that computes on the host, before it returns.
using HostKernel = StepWork;

// Calls `body` with a float or a double, for `using T = decltype(zero)`. Host kernels compute in these two
// types; lowerings convert to them.
template <class Body>
auto with_real_type(DataType type, const Body& body) {
  return type == DataType::f64 ? body(0.0) : body(0.0f);
}

}  // namespace zdnn
