#pragma once

#include "ops/softmax.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Operands: src, dst, both of `type` (f32 or f64).
HostKernel softmax_forward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type);

// Operands: dst, diff_dst, diff_src.
HostKernel softmax_backward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type);

}  // namespace zdnn
