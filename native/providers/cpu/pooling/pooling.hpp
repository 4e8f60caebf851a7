// Pooling on the host. oneDNN's maximum loses NaN and minus infinity. `type` is f32 or f64.
#pragma once

#include "ops/pooling.hpp"
#include "ops/window.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Tensors are packed [images, depth, height, width, channels]. NCHW is N * C images of one channel.
struct PoolingShape {
  int64_t images, channels;
  Window window;
};

// Operands: src, dst.
HostKernel pooling_forward_kernel(const PoolingShape& shape, PoolingMode mode, bool propagate_nan,
                                  DataType type);

// Operands: diff_dst, diff_src.
HostKernel average_backward_kernel(const PoolingShape& shape, bool counts_padding, DataType type);

// A tap is a row-major position in the window, as an s32. The first maximum wins; a window with no candidate
// has the tap -1.

// Operands: src, the tap of each window's maximum.
HostKernel maximum_taps_kernel(const PoolingShape& shape, bool propagate_nan, DataType type);

// Operands: src, diff_dst, diff_src.
HostKernel maximum_backward_kernel(const PoolingShape& shape, bool propagate_nan, DataType type);

// Operands: taps, diff_dst, diff_src. A tap that lies outside the window or src gets no gradient.
HostKernel taps_backward_kernel(const PoolingShape& shape, DataType type);

}  // namespace zdnn
