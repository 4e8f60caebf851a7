// A sparse linear map along one axis of a packed tensor.
#pragma once

#include "ops/interpolation.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Operands of `type` (f32 or f64): src [outer, sources, inner], and dst [outer, positions, inner].
HostKernel axis_map_kernel(const AxisMap& map, int64_t outer, int64_t inner, DataType type);

}  // namespace zdnn
