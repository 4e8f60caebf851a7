// A caller's addresses may be aligned only to their element, while a device's fast kernels need more.
#pragma once

#include "plan/plan.hpp"

namespace zdnn {

// Calls `enqueue` with the pointer of each misaligned operand replaced by that of an aligned copy.
void with_aligned_operands(const std::vector<Operand>& operands, std::vector<void*>& pointers, Queue& queue,
                           FunctionRef<void()> enqueue);

}  // namespace zdnn
