// Records a plan's work in a CUDA graph of the program's. engines/cuda implements this.
#pragma once

#include "engines/handle.hpp"

namespace zdnn {

// Why the plan cannot be recorded; empty if it can.
std::string obstacle_to_recording(const Plan& plan);

// Adds all that `work` enqueues through the handle to `graph`, as one child graph. `graph` is empty or, if
// `replaces`, holds such a child. It is left as it was if anything fails. `tensors` are the addresses that
// the work is given.
void record_in_graph(Handle& handle, void* graph, bool replaces, const std::vector<int64_t>& tensors,
                     FunctionRef<void()> work);

}  // namespace zdnn
