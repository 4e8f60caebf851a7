// A route may copy src and dst, so large convolutions go a few images at a time, or a few rows of one image.
// That also lets staging copy one slab while the next is computed.
#include "base/settings.hpp"
#include "providers/cpu/common/range_parts.hpp"
#include "providers/cpu/convolution/routes.hpp"

namespace zdnn {
namespace {

int64_t elements_of(const Conv& conv) { return conv.src.layout.count() + conv.dst.layout.count(); }

// Of src and dst together. Slabs grow when there would be so many that compiling them took long.
int64_t slab_elements(const Conv& conv) {
  constexpr int64_t kMostSlabs = 512;
  return std::max<int64_t>(ceil_div(elements_of(conv), kMostSlabs), slab_bytes() / sizeof(float));
}

Conv sliced(Conv conv, int axis, Range src, Range dst) {
  conv.src = conv.src.sliced(axis, src.begin, src.size());
  conv.dst = conv.dst.sliced(axis, dst.begin, dst.size());
  if (conv.direction != ConvDirection::backward_weights) {
    const Range written = conv.direction == ConvDirection::forward ? dst : src;
    conv.tail = conv.tail.sliced(axis, written.begin, written.size());
  }
  return conv;
}

// The part that writes `rows` along the first spatial axis, or for the weights' gradient reads them of
// diff_dst.
Conv band_of(const Conv& conv, Range rows) {
  const ConvGeometry& geometry = conv.geometry;
  const int64_t stride = geometry.strides[0], pad = geometry.pads_before[0];
  const int64_t span = (conv.weights.dims()[2] - 1) * geometry.dilations[0] + 1;
  const bool writes_src = conv.direction == ConvDirection::backward_data;
  const Range reaching{ceil_div(std::max<int64_t>(rows.begin + pad - span + 1, 0), stride),
                       (rows.end - 1 + pad) / stride + 1};
  const Range dst = writes_src ? reaching.within({0, conv.dst.dims()[2]}) : rows;
  const Range covered{dst.begin * stride - pad, (dst.end - 1) * stride - pad + span};
  const Range src = writes_src ? rows : covered.within({0, conv.src.dims()[2]});
  Conv band = sliced(conv, 2, src, dst);
  band.geometry.pads_before[0] = src.begin - covered.begin;
  band.geometry.pads_after[0] = std::max<int64_t>(covered.end - src.end, 0);
  return band;
}

std::vector<Conv> bands_of(const Conv& conv, int64_t elements) {
  const ConvGeometry& geometry = conv.geometry;
  const int64_t stride = geometry.strides[0], span = (conv.weights.dims()[2] - 1) * geometry.dilations[0] + 1;
  // Every band must meet both src and dst, and for backward data every row of src must lie under a window.
  const bool overhangs = std::max(geometry.pads_before[0], geometry.pads_after[0]) >= span;
  const bool writes_src = conv.direction == ConvDirection::backward_data;
  if (overhangs || (writes_src && span < stride)) return {conv};
  const int64_t rows = (writes_src ? conv.src : conv.dst).dims()[2];
  const int64_t fewest = 2 * (span + stride), wanted = rows / ceil_div(elements_of(conv), elements);
  const Cuts cuts = Cuts::into({0, rows}, std::max<int64_t>(1, rows / std::max(fewest, wanted)), 1);
  if (cuts.count() == 1) return {conv};
  std::vector<Conv> bands;
  for (int64_t i = 0; i < cuts.count(); ++i) bands.push_back(band_of(conv, cuts[i]));
  return bands;
}

std::vector<Conv> slabs_of(const Conv& conv) {
  const int64_t images = conv.src.dims()[0], elements = slab_elements(conv);
  const Cuts cuts({0, images}, std::max<int64_t>(1, elements / (elements_of(conv) / images)), 1);
  std::vector<Conv> slabs;
  for (int64_t i = 0; i < cuts.count(); ++i) {
    for (const Conv& band : bands_of(sliced(conv, 0, cuts[i], cuts[i]), elements)) slabs.push_back(band);
  }
  return slabs;
}

}  // namespace

bool offer_in_slabs(PlanBuilder& builder, const Conv& conv) {
  if (conv.is_slab || elements_of(conv) <= slab_elements(conv)) return false;
  std::vector<Conv> slabs = slabs_of(conv);
  for (Conv& slab : slabs) slab.is_slab = true;
  if (conv.direction != ConvDirection::backward_weights) {
    for (const Conv& slab : slabs) builder.offer(slab);
    return true;
  }
  const bool wide =
      size_of(conv.src.type()) == 8 || size_of(conv.dst.type()) == 8 || !is_floating(conv.src.type());
  const Tensor total = builder.temporary(conv.weights.layout.compact(wide ? DataType::f64 : DataType::f32));
  for (Conv& slab : slabs) {
    slab.weights = total;
    slab.tail = &slab == slabs.data() ? Expr::result() : Expr::result() + total;
    builder.offer(slab);
  }
  builder.store(conv.output(), total);
  return true;
}

}  // namespace zdnn
