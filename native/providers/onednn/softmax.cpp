#include "base/text.hpp"
#include "providers/onednn/takers.hpp"

namespace zdnn {

// The primitive sees the three axes of a SoftmaxShape.
Answer<> onednn::softmax(OnednnBuilder& builder, const SoftmaxForward& work) {
  const Softmax& softmax = work.softmax;
  const Tensor& src = work.src;
  const Output& dst = work.dst;
  const OnednnEngine& engine = builder.onednn();
  auto [layout, shape] = arrange(softmax, src.layout);
  // Only a GPU splits a row among threads, and only a contiguous one.
  if (shape.length > (engine.is_gpu && shape.inner == 1 ? 1 << 18 : 4096))
    return Declined{"its rows are too long for one running sum"};
  // A tail must see the results before they are rounded.
  if (dst.is_plain() && dst.tensor.type() == src.type()) layout.type = builder.compute_type(src.type());
  const Layout rows = Layout::packed(layout.type, {shape.outer, shape.length, shape.inner});
  const auto describe = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
    const dnnl_alg_kind_t algorithm = softmax.logarithm ? dnnl_softmax_log : dnnl_softmax_accurate;
    return builder.keeping_nan(engine.dnnl.softmax_forward_primitive_desc_create(
                                   result, engine.raw, dnnl_forward_inference, algorithm, builder.desc(rows),
                                   builder.desc(rows), 1, attributes),
                               result);
  };
  if (!engine.computes(layout.type) || builder.kernel_name(describe).empty())
    return Declined{cat({"it has no softmax of ", layout.type})};
  const Tensor input = builder.as(src, layout).reinterpreted(rows);
  builder.produce(dst, layout, [&](const Tensor& result) {
    builder.primitive("softmax", describe, {{DNNL_ARG_SRC, input}},
                      {{DNNL_ARG_DST, result.reinterpreted(rows)}});
  });
  return Done{};
}

}  // namespace zdnn
