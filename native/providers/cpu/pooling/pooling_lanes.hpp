// The gradient of a maximum over two axes, with a channel in each lane: it needs no indices and no scatter.
#pragma once

#include "providers/cpu/pooling/pooling.hpp"

namespace zdnn {

bool fills_lanes(const PoolingShape& shape, DataType type);

// As maximum_backward_kernel, for a shape and type that fill the lanes.
HostKernel maximum_backward_in_lanes_kernel(const PoolingShape& shape, bool propagate_nan);

}  // namespace zdnn
