// Convolution in double, which oneDNN lacks on the CPU. All three tensors are packed with channels last.
#pragma once

#include "kernels/kernel.hpp"
#include "kernels/window.hpp"

namespace zdnn {

struct ConvShape {
  int64_t batch, groups;
  int64_t src_channels, dst_channels;  // Of one group.
  Window window;

  bool is_depthwise() const { return groups > 1 && src_channels == 1 && dst_channels == 1; }
};

// Weights are [group, written channel, tap, read channel]; depthwise ones are [tap, group].
HostKernel conv_forward_f64(const ConvShape& shape);        // src, weights, dst
HostKernel conv_backward_data_f64(const ConvShape& shape);  // diff_dst, weights, diff_src
// Weights are laid out as for the forward direction.
HostKernel conv_backward_weights_f64(const ConvShape& shape);  // src, diff_dst, diff_weights

}  // namespace zdnn
