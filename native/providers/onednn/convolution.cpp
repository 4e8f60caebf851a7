// Convolution as a oneDNN primitive. oneDNN always chooses the layout of the weights: given the caller's, it
// falls to its reference code.
#include "providers/onednn/convolution.hpp"
#include "providers/onednn/takers.hpp"

namespace zdnn {
namespace {

class ConvPrimitive {
 public:
  ConvPrimitive(OnednnBuilder& builder, const Conv& conv, DataType type)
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
  OnednnBuilder::Desc activation_desc(const Tensor& tensor, DataType type) const {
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

  OnednnBuilder& builder_;
  const OnednnEngine& engine_ = builder_.onednn();
  const Conv& conv_;
  Tensor weights_;  // With oneDNN's group axis.
  Dims dilations_;
  OnednnBuilder::Desc src_, any_weights_, dst_;
};

// With AVX2-VNNI, a grouped 3-D convolution may get the reference code.
bool suits_int8_kernels(const OnednnEngine& engine, const Conv& conv) {
  if (!engine.has_exact_int8) return false;
  return engine.is_gpu || (!trips_amx_kernels(conv) && (conv.src.rank() < 5 || conv.groups() == 1));
}

// A stride, padding or dilation far beyond the tensors' own sizes overflows oneDNN's 32-bit offsets, and
// makes the fast kernels work on padding. The f64 kernels visit only the taps that fall inside.
bool is_mostly_padding(const Conv& conv) {
  const ConvGeometry& geometry = conv.geometry;
  for (int i = 0; i < geometry.strides.size(); ++i) {
    const int64_t most = 1024 + 2 * (conv.src.dims()[i + 2] + conv.dst.dims()[i + 2]);
    for (const Dims* sizes :
         {&geometry.strides, &geometry.dilations, &geometry.pads_before, &geometry.pads_after}) {
      if ((*sizes)[i] > most) return true;
    }
  }
  return false;
}

// The type of the operands, for a convolution that does not need doubles.
DataType arithmetic_of(const OnednnEngine& engine, const Conv& conv) {
  const DataType a = conv.first_input().type(), b = conv.second_input().type();
  if (is_int8(a) && is_int8(b))
    return b == DataType::s8 && suits_int8_kernels(engine, conv) ? DataType::s8 : DataType::f32;
  if (has_native_bf16(engine, conv)) return DataType::bf16;
  return a == b ? engine.compute_type(a) : DataType::f32;
}

}  // namespace

bool needs_double(const Conv& conv) {
  const DataType a = conv.first_input().type(), b = conv.second_input().type();
  if (is_mostly_padding(conv)) return true;
  if (!is_int8(a) || !is_int8(b))
    return size_of(a) == 8 || size_of(b) == 8 || a == DataType::s32 || b == DataType::s32;
  if (conv.direction != ConvDirection::forward) return true;
  // oneDNN passes its sums through f32, which holds every integer up to 2^24.
  const int64_t largest_product = (a == DataType::u8 ? 255 : 128) * (b == DataType::u8 ? 255 : 128);
  return conv.weights.dims().from(1).product() * largest_product > 1 << 24;
}

bool overflows_onednn(const Conv& conv) {
  const int64_t largest = std::max({conv.src.dims()[0], conv.src.dims().from(1).product(),
                                    conv.dst.dims().from(1).product(), conv.weights.layout.count()});
  return largest > INT32_MAX / 4;
}

// Only for the windows of ordinary layers, on which oneDNN's kernels have been tested. With few channels,
// widening loses nothing.
bool has_native_bf16(const OnednnEngine& engine, const Conv& conv) {
  if (engine.bf16 == OnednnEngine::Bf16::none || conv.groups() > 1 || conv.src.rank() > 4) return false;
  if (conv.first_input().type() != DataType::bf16 || conv.second_input().type() != DataType::bf16)
    return false;
  const ConvGeometry& geometry = conv.geometry;
  for (int i = 0; i < geometry.strides.size(); ++i) {
    const int64_t taps = conv.weights.dims()[i + 2],
                  pad = std::max(geometry.pads_before[i], geometry.pads_after[i]);
    if (geometry.dilations[i] > 1 || geometry.strides[i] > 2 || pad > taps / 2 ||
        taps > conv.src.dims()[i + 2])
      return false;
  }
  return !trips_amx_kernels(conv) && std::min(conv.weights.dims()[0], conv.weights.dims()[1]) >= 16;
}

bool trips_amx_kernels(const Conv& conv) {
  const ConvGeometry& geometry = conv.geometry;
  for (int i = 0; i < geometry.dilations.size(); ++i) {
    if (geometry.dilations[i] > 1 && std::max(geometry.pads_before[i], geometry.pads_after[i]) > 0)
      return true;
  }
  return geometry.strides.back() > 1 && conv.weights.dims().back() % geometry.strides.back() == 0;
}

Answer<> onednn::convolution(OnednnBuilder& builder, const Conv& conv) {
  if (needs_double(conv)) return Declined{"it needs doubles"};
  if (overflows_onednn(conv)) return Declined{"its offsets overflow 32 bits"};
  ConvPrimitive(builder, conv, arithmetic_of(builder.onednn(), conv)).add();
  return Done{};
}

}  // namespace zdnn
