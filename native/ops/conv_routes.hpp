// The ways to compute a convolution, among which ops/convolution.cpp chooses.
#pragma once

#include "kernels/conv_double.hpp"
#include "ops/convolution.hpp"
#include "plan/builder.hpp"

namespace zdnn {

// A cross-correlation: any flip is already in the view of the weights. The direction says which of the three
// tensors is written, through `tail`.
struct Conv {
  ConvDirection direction;
  ConvGeometry geometry;
  Tensor src, weights, dst;
  Expr tail;

  const Tensor& first_input() const { return direction == ConvDirection::backward_data ? dst : src; }
  const Tensor& second_input() const { return direction == ConvDirection::backward_weights ? dst : weights; }
  Output output() const {
    return {direction == ConvDirection::forward         ? dst
            : direction == ConvDirection::backward_data ? src
                                                        : weights,
            tail};
  }
  int64_t groups() const { return src.dims()[1] / weights.dims()[1]; }
  ConvShape shape() const {
    return {src.dims()[0], groups(), weights.dims()[1], weights.dims()[0] / groups(),
            Window(src.dims().from(2), dst.dims().from(2), weights.dims().from(2), geometry.strides,
                   geometry.dilations, geometry.pads_before)};
  }
};

// `type` is that of the operands: a floating-point type that the engine computes, or s8.
void conv_with_onednn(PlanBuilder& builder, const Conv& conv, DataType type);

// Our own f32 kernels. Adds nothing and returns false where oneDNN's are the better choice.
bool conv_on_host(PlanBuilder& builder, const Conv& conv);
bool uses_winograd(const Engine& engine, const Conv& conv);

// oneDNN 3.2's AMX kernels crash or miscount on some dilated windows that reach into the padding, and
// miscount some channel counts when the window's width is a multiple of its stride.
bool trips_amx_kernels(const Conv& conv);

// Whether the CPU engine runs it in bf16, on oneDNN.
bool has_native_bf16(const Engine& engine, const Conv& conv);

// Has `lower` add the convolution in parts small enough to bound the scratch memory, or whole if it is small.
void conv_in_slabs(PlanBuilder& builder, const Conv& conv, FunctionRef<void(const Conv&)> lower);

void conv_in_double(PlanBuilder& builder, const Conv& conv);

}  // namespace zdnn
