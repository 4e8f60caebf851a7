// The benchmark's raw oneDNN: a direct forward convolution, created once and executed through the C API.
#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>

namespace {

using dnnl::memory;
using Tag = memory::format_tag;

class RawConv {
 public:
  RawConv(const memory::dims& src, memory::dims weights, const memory::dims& dst, const memory::dims& strides,
          const memory::dims& pads) {
    const int64_t groups = src[1] / weights[1];
    if (groups > 1) {
      weights[0] /= groups;
      weights.insert(weights.begin(), groups);
    }
    const dnnl::convolution_forward::primitive_desc descriptor(
        engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, f32(src, Tag::any),
        f32(weights, Tag::any), f32(dst, Tag::any), strides, pads, pads);
    conv_ = dnnl::convolution_forward(descriptor);
    src_ = filled(descriptor.src_desc());
    weights_ = filled(descriptor.weights_desc());
    dst_ = filled(descriptor.dst_desc());
    plain_weights_ = filled(f32(weights, groups > 1 ? Tag::goihw : Tag::oihw));
    reorder_ = dnnl::reorder(plain_weights_, weights_);
  }

  void run(bool with_reorder) const {
    const dnnl_exec_arg_t reorder[] = {{DNNL_ARG_FROM, plain_weights_.get()}, {DNNL_ARG_TO, weights_.get()}};
    const dnnl_exec_arg_t conv[] = {
        {DNNL_ARG_SRC, src_.get()}, {DNNL_ARG_WEIGHTS, weights_.get()}, {DNNL_ARG_DST, dst_.get()}};
    if (with_reorder)
      dnnl::error::wrap_c_api(dnnl_primitive_execute(reorder_.get(), stream_.get(), 2, reorder), "reorder");
    dnnl::error::wrap_c_api(dnnl_primitive_execute(conv_.get(), stream_.get(), 3, conv), "convolution");
  }

 private:
  static memory::desc f32(const memory::dims& dims, Tag tag) { return {dims, memory::data_type::f32, tag}; }

  memory filled(const memory::desc& desc) const {
    const memory result(desc, engine_);
    std::fill_n(static_cast<float*>(result.get_data_handle()), desc.get_size() / sizeof(float), 0.5f);
    return result;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive conv_, reorder_;
  memory src_, weights_, plain_weights_, dst_;
};

}  // namespace

extern "C" {

RawConv* raw_conv_create(const int64_t* src, const int64_t* weights, const int64_t* dst,
                         const int64_t* strides, const int64_t* pads) {
  return new RawConv({src, src + 4}, {weights, weights + 4}, {dst, dst + 4}, {strides, strides + 2},
                     {pads, pads + 2});
}

void raw_conv_run(const RawConv* conv, int with_reorder, int calls) {
  while (calls-- > 0) conv->run(with_reorder);
}

void raw_conv_destroy(RawConv* conv) { delete conv; }
}
