// Elementwise values on a device. Each is one oneDNN primitive with post-ops, which grows until the value is
// needed as a tensor. All tensors here are packed, of one rank, and broadcast through dimensions of size 1.
#pragma once

#include <optional>

#include "providers/onednn/device_steps.hpp"

namespace zdnn {

struct Chain {
  bool is_tensor() const { return first && head == dnnl_alg_kind_undef && post_ops.empty(); }

  Dims dims;
  std::optional<float> constant = {};
  // Or else head(first, second), or `first` if there is no head, followed by the post-ops.
  Tensor first = {}, second = {}, condition = {};
  dnnl_alg_kind_t head = dnnl_alg_kind_undef;
  std::vector<PostOp> post_ops = {};
  bool is_truth = false;  // Known to be 0 or 1.
};

class Chains {
 public:
  // The most dimensions that oneDNN's GPU kernels take.
  static constexpr int kMaxDeviceRank = 6;

  Chains(DeviceSteps& steps, int rank) : steps_(steps), ones_(Dims::filled(rank, 1)) {}

  bool on_gpu() const { return steps_.builder().onednn().is_gpu; }

  Chain constant(float value) const { return {ones_, value}; }
  static Chain of(const Tensor& tensor) { return {tensor.dims(), {}, tensor}; }

  Chain unary(Chain value, dnnl_alg_kind_t algorithm, float alpha = 0, float beta = 0);
  Chain linear(const Chain& value, float factor, float addend = -0.f) {
    return unary(value, dnnl_eltwise_linear, factor, addend);
  }
  // Arithmetic or a comparison. Not min or max: oneDNN's kernels differ on NaN.
  Chain binary(dnnl_alg_kind_t algorithm, Chain a, Chain b);
  // a > b ? a : b, so b if either is NaN. `a` has at least b's dimensions.
  Chain larger_or_second(const Chain& a, const Chain& b);
  Chain select(Chain condition, Chain if_true, Chain if_false);
  Chain truth(const Chain& value);

  // The value in a form that can be used again without being computed again.
  Chain shared(const Chain& value);
  Tensor stored(const Chain& value, DataType type);
  // `to` is packed, and may be larger than the value.
  void store(const Tensor& to, Chain value);

 private:
  Tensor tensor_of(const Chain& value);
  Chain with_room(const Chain& value);
  Chain expanded(const Chain& value, const Dims& dims);
  bool emit(Tensor to, Chain value);

  DeviceSteps& steps_;
  Dims ones_;
};

}  // namespace zdnn
