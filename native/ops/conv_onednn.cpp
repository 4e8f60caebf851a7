// Convolution as a oneDNN primitive. oneDNN always chooses the layout of the weights: given the caller's, it
// falls to its reference code.
#include "ops/conv_routes.hpp"

namespace zdnn {
namespace {

class ConvPrimitive {
 public:
  ConvPrimitive(PlanBuilder& builder, const Conv& conv, DataType type)
      : builder_(builder),
        conv_(conv),
        weights_(conv.groups() > 1 ? conv.weights.split(0, conv.groups()) : conv.weights),
        dilations_(conv.geometry.dilations) {
    for (int64_t& dilation : dilations_) --dilation;  // A dense window has dilation 0 in oneDNN.
    const Output output = conv.output();
    // A tail must see the sums before they are rounded.
    const DataType result =
        output.is_plain() && output.tensor.type() == type && type != DataType::s8 ? type : DataType::f32;
    const auto type_for = [&](const Tensor& tensor, ConvDirection writer) {
      return conv.direction == writer ? result : type == DataType::s8 ? tensor.type() : type;
    };
    src_ = activation_desc(conv.src, type_for(conv.src, ConvDirection::backward_data));
    dst_ = activation_desc(conv.dst, type_for(conv.dst, ConvDirection::forward));
    any_weights_ = builder.any_desc(type_for(conv.weights, ConvDirection::backward_weights), weights_.dims());
  }

  void add() {
    switch (conv_.direction) {
      case ConvDirection::forward: return add_forward();
      case ConvDirection::backward_data: return add_backward_data();
      case ConvDirection::backward_weights: return add_backward_weights();
    }
  }

 private:
  // Channels-last has JIT kernels for every direction, and converting to it is one pass that also widens and
  // blends.
  PlanBuilder::Desc activation_desc(const Tensor& tensor, DataType type) const {
    return builder_.desc(Layout::channels_last(type, tensor.dims()));
  }

  // oneDNN's three functions differ only in what comes before and after these arguments.
  template <class Create>
  dnnl_status_t describe(const Create& create) const {
    const ConvGeometry& geometry = conv_.geometry;
    return create(geometry.strides.data(), dilations_.data(), geometry.pads_before.data(),
                  geometry.pads_after.data());
  }

  void add_forward() {
    const auto forward = [this](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
      return describe([&](auto... window) {
        return engine_.dnnl.convolution_forward_primitive_desc_create(
            result, engine_.raw, dnnl_forward_inference, dnnl_convolution_direct, src_, any_weights_, nullptr,
            dst_, window..., attributes);
      });
    };
    builder_.primitive("convolution", forward, {{DNNL_ARG_SRC, conv_.src}, {DNNL_ARG_WEIGHTS, weights_}},
                       {{DNNL_ARG_DST, conv_.output()}});
  }

  void add_backward_data() {
    const auto backward = [this](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
      return describe([&](auto... window) {
        return engine_.dnnl.convolution_backward_data_primitive_desc_create(
            result, engine_.raw, dnnl_convolution_direct, src_, any_weights_, dst_, window..., nullptr,
            attributes);
      });
    };
    builder_.primitive("convolution backward data", backward,
                       {{DNNL_ARG_DIFF_DST, conv_.dst}, {DNNL_ARG_WEIGHTS, weights_}},
                       {{DNNL_ARG_DIFF_SRC, conv_.output()}});
  }

  void add_backward_weights() {
    const auto backward = [this](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
      return describe([&](auto... window) {
        return engine_.dnnl.convolution_backward_weights_primitive_desc_create(
            result, engine_.raw, dnnl_convolution_direct, src_, any_weights_, nullptr, dst_, window...,
            nullptr, attributes);
      });
    };
    const auto compute = [&](const Output& output) {
      builder_.primitive("convolution backward weights", backward,
                         {{DNNL_ARG_SRC, conv_.src}, {DNNL_ARG_DIFF_DST, conv_.dst}},
                         {{DNNL_ARG_DIFF_WEIGHTS, output}});
    };
    if (conv_.groups() == 1 || conv_.output().is_plain()) return compute({weights_, conv_.tail});
    // The tail's tensors have no group axis.
    builder_.produce(conv_.output(), conv_.weights.layout.compact(DataType::f32),
                     [&](const Tensor& result) { compute(result.split(0, conv_.groups())); });
  }

  PlanBuilder& builder_;
  const Engine& engine_ = builder_.engine();
  const Conv& conv_;
  Tensor weights_;  // With oneDNN's group axis.
  Dims dilations_;
  PlanBuilder::Desc src_, any_weights_, dst_;
};

}  // namespace

bool trips_amx_kernels(const Conv& conv) {
  const ConvGeometry& geometry = conv.geometry;
  for (int i = 0; i < geometry.dilations.size(); ++i) {
    if (geometry.dilations[i] > 1 && std::max(geometry.pads_before[i], geometry.pads_after[i]) > 0)
      return true;
  }
  return geometry.strides.back() > 1 && conv.weights.dims().back() % geometry.strides.back() == 0;
}

void conv_with_onednn(PlanBuilder& builder, const Conv& conv, DataType type) {
  ConvPrimitive(builder, conv, type).add();
}

}  // namespace zdnn
