// Elementwise maps, each as one kernel that is printed at run time.
#pragma once

#include "providers/gpu/elementwise/map_printer.hpp"

namespace zdnn::gpu {

// Visits the elements in the walk's order.
MapKernel print_linear_map(const PlanBuilder& builder, const Walk& walk, const ElementwiseProgram& program);

// Visits them in tiles of the walk's axes 0 and 1. Inputs that run along axis 1 are turned in shared memory.
MapKernel print_tiled_map(const PlanBuilder& builder, const Walk& walk, const ElementwiseProgram& program);

}  // namespace zdnn::gpu
