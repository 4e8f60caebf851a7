// The time steps of one layer, in all its directions, as one step of a plan. That step makes a launch for
// each time step, or two with a projection.
#pragma once

#include "ops/rnn_reserve.hpp"
#include "providers/gpu/rnn/sorted_batch.hpp"

namespace zdnn::gpu {

// Tensors are in the type of the arithmetic, and states in our order. hx, cx, hy and cy may be empty.
struct LayerSteps {
  RnnShape shape;
  int64_t layer;
  RnnReserveLayout::Layer places;
  Tensor reserve;
  Tensor hx, cx;
};

// `weights` is the whole weight space. The gates must hold their input terms.
void add_forward_steps(PlanBuilder& builder, const SortedBatch& batch, const LayerSteps& steps,
                       const Tensor& weights, const Tensor& hy, const Tensor& cy);

// `weights` is the caller's weight space. dh and dc hold dhy and dcy, and are left holding dhx and dcx.
void add_backward_steps(PlanBuilder& builder, const SortedBatch& batch, const LayerSteps& steps,
                        const Tensor& weights, const Tensor& dy, const Tensor& dh, const Tensor& dc);

}  // namespace zdnn::gpu
