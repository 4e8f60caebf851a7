#include "ops/pooling_device.hpp"

#include <algorithm>

#include "ops/reduction_device.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

class DevicePooling {
 public:
  DevicePooling(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Dims& dst_dims)
      : builder_(builder),
        pooling_(pooling),
        src_(src),
        dst_dims_(dst_dims),
        pads_after_(pooling.pads_after) {
    for (int i = 0; i < pads_after_.size(); ++i) pads_after_[i] += overhang(i);
  }

  bool is_possible(DataType type) const {
    for (int i = 0; i < pads_after_.size(); ++i) {
      // oneDNN's kernels disagree on a window that holds only padding.
      if (std::max(pooling_.pads_before[i], pads_after_[i]) >= pooling_.window[i]) return false;
    }
    return !builder_
                .kernel_name([&](auto result, auto attributes) { return describe(type, result, attributes); })
                .empty();
  }

  Expr maximum(DataType type) const {
    return exact_maxima(builder_, builder_.as(src_, layout(type, src_.dims())), pooling_.propagate_nan,
                        [&](const Tensor& input) { return pooled(input, input.type()); });
  }

  // oneDNN's divisor includes the overhang.
  Expr correct_average(Expr average) const {
    if (pooling_.mode != PoolingMode::average_with_padding) return average;
    for (int i = 0; i < pads_after_.size(); ++i) {
      if (overhang(i) == 0) continue;
      const double window = pooling_.window[i];
      const double room = src_.dims()[i + 2] + pooling_.pads_before[i] + pooling_.pads_after[i];
      average = average * (window / min(room - Expr::index(i + 2) * pooling_.strides[i], window));
    }
    return average;
  }

  void pool(const Tensor& input, DataType type, const Output& output) const {
    builder_.primitive("pooling",
                       [&](auto result, auto attributes) { return describe(type, result, attributes); },
                       {{DNNL_ARG_SRC, input}}, {{DNNL_ARG_DST, output}});
  }

 private:
  // How far the last window of ceil mode reaches beyond the padding.
  int64_t overhang(int i) const {
    const int64_t reach = (dst_dims_[i + 2] - 1) * pooling_.strides[i] + pooling_.window[i];
    return std::max<int64_t>(reach - src_.dims()[i + 2] - pooling_.pads_before[i] - pooling_.pads_after[i],
                             0);
  }

  Layout layout(DataType type, const Dims& dims) const {
    const bool channels_last = dims[1] > 1 && src_.layout.compact(type).is_channels_last();
    return channels_last ? Layout::channels_last(type, dims) : Layout::packed(type, dims);
  }

  dnnl_status_t describe(DataType type, dnnl_primitive_desc_t* result,
                         const_dnnl_primitive_attr_t attributes) const {
    const dnnl_alg_kind_t algorithm = pooling_.mode == PoolingMode::max ? dnnl_pooling_max
                                      : pooling_.mode == PoolingMode::average_with_padding
                                          ? dnnl_pooling_avg_include_padding
                                          : dnnl_pooling_avg_exclude_padding;
    const Engine& engine = builder_.engine();
    const Dims dense_window = Dims::filled(pads_after_.size(), 0);
    return engine.dnnl.pooling_forward_primitive_desc_create(
        result, engine.raw, dnnl_forward_inference, algorithm, builder_.desc(layout(type, src_.dims())),
        builder_.desc(layout(type, dst_dims_)), pooling_.strides.data(), pooling_.window.data(),
        dense_window.data(), pooling_.pads_before.data(), pads_after_.data(), attributes);
  }

  Tensor pooled(const Tensor& input, DataType type) const {
    const Tensor result = builder_.temporary(layout(type, dst_dims_));
    pool(input, type, result);
    return result;
  }

  PlanBuilder& builder_;
  const Pooling& pooling_;
  const Tensor& src_;
  const Dims& dst_dims_;
  Dims pads_after_;  // With the overhang.
};

}  // namespace

bool pooling_forward_on_device(PlanBuilder& builder, const Pooling& pooling, const Tensor& src,
                               const Output& dst) {
  // A window that is the whole image may hold more terms than a pooling primitive can sum accurately.
  const bool is_global = pooling.window == src.dims().from(2) && dst.tensor.dims().from(2).product() == 1 &&
                         pooling.pads_before == Dims::filled(pooling.window.size(), 0);
  if (is_global && pooling.mode != PoolingMode::max && reduces_on_device(builder, src)) {
    reduce(builder, {Reduction::mean}, src, dst);
    return true;
  }
  const DevicePooling device(builder, pooling, src, dst.tensor.dims());
  const bool is_maximum = pooling.mode == PoolingMode::max;
  const Output averages = dst.after(device.correct_average(Expr::result()));
  // A tail must see an average before it is rounded.
  const bool keeps_type = is_maximum || (averages.is_plain() && dst.tensor.type() == src.type());
  const DataType type = keeps_type ? builder.compute_type(src.type()) : scalar_type(src.type());
  if (!builder.engine().computes(type) || !device.is_possible(type)) return false;
  if (is_maximum && !device.is_possible(DataType::s8)) return false;
  is_maximum ? builder.store(dst, device.maximum(type)) : device.pool(src, type, averages);
  return true;
}

}  // namespace zdnn
