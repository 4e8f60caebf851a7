#pragma once

#include "kernels/kernel.hpp"
#include "kernels/window.hpp"

namespace zdnn {

enum class PoolingMode : int64_t { max, average_with_padding, average_without_padding };

// Tensors are packed [images, depth, height, width, channels]. NCHW is N * C images of one channel.
struct PoolingShape {
  int64_t images, channels;
  Window window;
};

// Operands: src, dst, both of `type` (f32 or f64). oneDNN's maximum loses NaN and minus infinity.
HostKernel pooling_forward_kernel(const PoolingShape& shape, PoolingMode mode, bool propagate_nan,
                                  DataType type);

}  // namespace zdnn
