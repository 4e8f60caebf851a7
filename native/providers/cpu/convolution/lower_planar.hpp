// Convolutions of rank-4 tensors on our own f32 kernels. These read and write the caller's layouts and types,
// so nothing is reordered.
#pragma once

#include "providers/cpu/convolution/routes.hpp"
#include "providers/cpu/convolution/winograd.hpp"

namespace zdnn {

// A cross-correlation. Backward data is written as some forward ones.
struct Conv2d {
  Tensor src, weights, dst;
  WindowAxis height, width;

  bool is_strided() const { return height.stride > 1 || width.stride > 1; }
  int64_t taps() const { return height.taps * width.taps; }
  int64_t dst_pixels() const { return dst.dims().erased(1).product(); }
};

// The forward convolutions, all of stride 1, that write the positions of diff_src that some window reaches.
// An axis may have a stride or a dilation, not both.
std::vector<Conv2d> backward_phases(const Conv2d& conv, bool depthwise);

struct WinogradChoice {
  WinogradConv conv;
  WinogradSplit split;
};

// The cheapest scheme, if one applies and `method` or the cost model asks for it.
std::optional<WinogradChoice> choose_winograd(const Conv2d& conv, ConvMethod method,
                                              bool for_weights_gradient);

// These write conv.dst. `name` begins the step's name.
void forward_by_winograd(PlanBuilder& builder, const std::string& name, const Conv2d& conv,
                         const WinogradChoice& choice);
void forward_by_product(PlanBuilder& builder, const std::string& name, const Conv2d& conv);
void forward_depthwise(PlanBuilder& builder, const std::string& name, const Conv2d& conv,
                       bool across_channels);

// These take conv.dst as diff_dst. `diff_weights` has rank 3 for a one-dimensional convolution.
void weights_gradient_by_winograd(PlanBuilder& builder, const Conv2d& conv, const WinogradChoice& choice,
                                  const Output& diff_weights);
void weights_gradient_by_product(PlanBuilder& builder, const Conv2d& conv, const Output& diff_weights);
void weights_gradient_depthwise(PlanBuilder& builder, const Conv2d& conv, const Output& diff_weights);

}  // namespace zdnn
