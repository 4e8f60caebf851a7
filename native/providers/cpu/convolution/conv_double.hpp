// Convolution in double, which oneDNN lacks on the CPU. All three tensors are packed with channels last.
#pragma once

#include "ops/convolution.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Weights are [group, written channel, tap, read channel]; depthwise ones are [tap, group].
HostKernel conv_forward_f64(const ConvShape& shape);        // src, weights, dst
HostKernel conv_backward_data_f64(const ConvShape& shape);  // diff_dst, weights, diff_src
// Weights are laid out as for the forward direction.
HostKernel conv_backward_weights_f64(const ConvShape& shape);  // src, diff_dst, diff_weights

}  // namespace zdnn
