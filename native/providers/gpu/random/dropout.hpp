#pragma once

#include "providers/gpu/enqueue.hpp"
#include "providers/gpu/random/shapes.h"

namespace zdnn::gpu {

// dst = src times the mask of a DropoutDraw in device memory. `kernel` is kernel_for("dropout", ...).
void enqueue_dropout(Queue& queue, const Kernel& kernel, const void* draw, const void* src, void* dst,
                     const DropoutShape& shape);

}  // namespace zdnn::gpu
