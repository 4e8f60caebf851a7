// A sparse linear map along one axis of a packed tensor.
#pragma once

#include <vector>

#include "kernels/kernel.hpp"

namespace zdnn {

struct AxisMap {
  struct Term {
    int64_t source;
    double weight;
  };

  int64_t sources;
  std::vector<std::vector<Term>> terms;  // For each position of the result.
};

// Operands of `type` (f32 or f64): src [outer, sources, inner], and dst [outer, positions, inner].
HostKernel axis_map_kernel(const AxisMap& map, int64_t outer, int64_t inner, DataType type);

}  // namespace zdnn
