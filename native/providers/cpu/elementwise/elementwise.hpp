// Runs an elementwise program over tensors of any types and strides, in one tiled and threaded pass.
#pragma once

#include <vector>

#include "base/layout.hpp"
#include "plan/elementwise_program.hpp"
#include "plan/kernel.hpp"
#include "providers/cpu/elementwise/operators.hpp"

namespace zdnn {

// Operands: the inputs, then the outputs. An output may be an input that has the same layout.
HostKernel elementwise_kernel(const ElementwiseProgram& program);

}  // namespace zdnn
