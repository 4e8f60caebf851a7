// Pooling as oneDNN primitives, for device engines.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "providers/onednn/builder.hpp"
#include "providers/onednn/reduction.hpp"
#include "providers/onednn/takers.hpp"

namespace zdnn {
namespace {

class DevicePooling {
 public:
  DevicePooling(OnednnBuilder& builder, const Pooling& pooling, const Tensor& src, const Dims& dst_dims)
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

  // The gradient is summed in f32. A forward pass notes where each maximum is, in a workspace.
  void backward(const Tensor& diff_dst, const Output& diff_src) const {
    const Onednn& dnnl = builder_.onednn().dnnl;
    const auto forward = [&](auto result, auto attributes) {
      return describe(DataType::f32, result, attributes, dnnl_forward_training);
    };
    const const_dnnl_primitive_desc_t hint = builder_.hint(forward);
    const Layout pooled = layout(DataType::f32, dst_dims_), whole = layout(DataType::f32, src_.dims());
    const auto gradient = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
      return dnnl.pooling_backward_primitive_desc_create(
          result, builder_.onednn().raw, algorithm(), builder_.desc(whole), builder_.desc(pooled),
          pooling_.strides.data(), pooling_.window.data(), dense_window_.data(), pooling_.pads_before.data(),
          pads_after_.data(), hint, attributes);
    };
    const Expr shares = correct_average(diff_dst);
    std::vector<OnednnBuilder::Source> sources{
        {DNNL_ARG_DIFF_DST, shares->op == Op::load ? diff_dst : builder_.computed(pooled, shares)}};
    Expr result = Expr::result();
    if (pooling_.mode == PoolingMode::max) {
      dnnl_data_type_t type = dnnl_s32;
      dnnl.memory_desc_query(dnnl.primitive_desc_query_md(hint, dnnl_query_workspace_md, 0),
                             dnnl_query_data_type, &type);
      const Tensor places =
          builder_.temporary(layout(type == dnnl_u8 ? DataType::u8 : DataType::s32, dst_dims_));
      builder_.primitive("pooling", forward, {{DNNL_ARG_SRC, builder_.computed(whole, ranks())}},
                         {{DNNL_ARG_DST, builder_.temporary(pooled)}, {DNNL_ARG_WORKSPACE, places}});
      sources.push_back({DNNL_ARG_WORKSPACE, places});
      // A window of nothing but ignored NaNs has no maximum.
      if (!pooling_.propagate_nan) result = select(apply(Op::eq, src_, src_), result, 0.0);
    }
    builder_.primitive("pooling backward", gradient, sources, {{DNNL_ARG_DIFF_SRC, diff_src.after(result)}});
  }

 private:
  // src, changed so that oneDNN's search finds the right element: numbers are finite and above the one that
  // it starts from, and NaN is inf if it propagates, or else -inf.
  Expr ranks() const {
    const Expr numbers = min(max(src_, std::nextafter(-FLT_MAX, 0.f)), FLT_MAX);
    const Expr penalty = apply(Op::log, apply(Op::eq, src_, src_));
    return pooling_.propagate_nan ? numbers - penalty : numbers + penalty;
  }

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

  dnnl_alg_kind_t algorithm() const {
    return pooling_.mode == PoolingMode::max                    ? dnnl_pooling_max
           : pooling_.mode == PoolingMode::average_with_padding ? dnnl_pooling_avg_include_padding
                                                                : dnnl_pooling_avg_exclude_padding;
  }

  dnnl_status_t describe(DataType type, dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes,
                         dnnl_prop_kind_t purpose = dnnl_forward_inference) const {
    const OnednnEngine& engine = builder_.onednn();
    return engine.dnnl.pooling_forward_primitive_desc_create(
        result, engine.raw, purpose, algorithm(), builder_.desc(layout(type, src_.dims())),
        builder_.desc(layout(type, dst_dims_)), pooling_.strides.data(), pooling_.window.data(),
        dense_window_.data(), pooling_.pads_before.data(), pads_after_.data(), attributes);
  }

  Tensor pooled(const Tensor& input, DataType type) const {
    const Tensor result = builder_.temporary(layout(type, dst_dims_));
    pool(input, type, result);
    return result;
  }

  OnednnBuilder& builder_;
  const Pooling& pooling_;
  const Tensor& src_;
  const Dims& dst_dims_;
  Dims pads_after_;                                                // With the overhang.
  const Dims dense_window_ = Dims::filled(pads_after_.size(), 0);  // oneDNN's dilations.
};

}  // namespace

Answer<> onednn::pooling_forward(OnednnBuilder& builder, const PoolingForward& work) {
  const auto& [pooling, src, dst] = work;
  const DevicePooling device(builder, pooling, src, dst.tensor.dims());
  const bool is_maximum = pooling.mode == PoolingMode::max;
  const Output averages = dst.after(device.correct_average(Expr::result()));
  // A tail must see an average before it is rounded.
  const bool keeps_type = is_maximum || (averages.is_plain() && dst.tensor.type() == src.type());
  const DataType type = keeps_type ? builder.compute_type(src.type()) : scalar_type(src.type());
  if (!builder.onednn().computes(type) || !device.is_possible(type))
    return Declined{"it has no pooling for these tensors"};
  if (is_maximum && !device.is_possible(DataType::s8)) return Declined{"it has no pooling for these tensors"};
  is_maximum ? builder.store(dst, device.maximum(type)) : device.pool(src, type, averages);
  return Done{};
}

Answer<> onednn::pooling_backward(OnednnBuilder& builder, const PoolingBackward& work) {
  const auto& [pooling, src, diff_dst, diff_src] = work;
  const DevicePooling device(builder, pooling, pooling.mode == PoolingMode::max ? src : diff_src.tensor,
                             diff_dst.dims());
  if (!has_reducible_type(diff_dst) || !device.is_possible(DataType::f32))
    return Declined{"it has no pooling for these tensors"};
  device.backward(diff_dst, diff_src);
  return Done{};
}

}  // namespace zdnn
