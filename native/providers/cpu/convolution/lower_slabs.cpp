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

// The part that writes `rows` along a spatial axis, or for the weights' gradient reads them of diff_dst.
Conv band_of(const Conv& conv, int axis, Range rows) {
  const ConvGeometry& geometry = conv.geometry;
  const int64_t stride = geometry.strides[axis - 2], pad = geometry.pads_before[axis - 2];
  const int64_t span = (conv.weights.dims()[axis] - 1) * geometry.dilations[axis - 2] + 1;
  const bool writes_src = conv.direction == ConvDirection::backward_data;
  const Range reaching{ceil_div(std::max<int64_t>(rows.begin + pad - span + 1, 0), stride),
                       (rows.end - 1 + pad) / stride + 1};
  const Range dst = writes_src ? reaching.within({0, conv.dst.dims()[axis]}) : rows;
  const Range covered{dst.begin * stride - pad, (dst.end - 1) * stride - pad + span};
  const Range src = writes_src ? rows : covered.within({0, conv.src.dims()[axis]});
  Conv band = sliced(conv, axis, src, dst);
  band.geometry.pads_before[axis - 2] = src.begin - covered.begin;
  band.geometry.pads_after[axis - 2] = std::max<int64_t>(covered.end - src.end, 0);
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
  for (int64_t i = 0; i < cuts.count(); ++i) bands.push_back(band_of(conv, 2, cuts[i]));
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

// The weights' gradient of `conv` is the sum of those of `parts`.
void offer_sum(PlanBuilder& builder, const Conv& conv, std::vector<Conv> parts) {
  const bool wide =
      size_of(conv.src.type()) == 8 || size_of(conv.dst.type()) == 8 || !is_floating(conv.src.type());
  const Tensor total = builder.temporary(conv.weights.layout.compact(wide ? DataType::f64 : DataType::f32));
  if (parts.empty()) builder.map(total, 0.0);
  for (Conv& part : parts) {
    part.weights = total;
    part.tail = &part == parts.data() ? Expr::result() : Expr::result() + total;
    builder.offer(part);
  }
  builder.store(conv.output(), total);
}

}  // namespace

bool offer_in_slabs(PlanBuilder& builder, const Conv& conv) {
  if (conv.is_slab || elements_of(conv) <= slab_elements(conv)) return false;
  std::vector<Conv> slabs = slabs_of(conv);
  for (Conv& slab : slabs) slab.is_slab = true;
  if (conv.direction == ConvDirection::backward_weights) {
    offer_sum(builder, conv, slabs);
  } else {
    for (const Conv& slab : slabs) builder.offer(slab);
  }
  return true;
}

// Cuts the outermost axis that it can. A part that is still too long comes back here, and is cut along the
// next.
bool offer_in_short_sums(PlanBuilder& builder, const Conv& conv) {
  const Dims& dims = conv.dst.dims();
  const int64_t pixels = dims.erased(1).product();
  if (conv.direction != ConvDirection::backward_weights || pixels <= kMostPixelsInASum) return false;
  int axis = 0;
  while (axis == 1 || dims[axis] == 1) ++axis;
  const Cuts cuts({0, dims[axis]}, std::max<int64_t>(1, kMostPixelsInASum / (pixels / dims[axis])), 1);
  std::vector<Conv> parts;
  for (int64_t i = 0; i < cuts.count(); ++i) {
    const Conv part = axis == 0 ? sliced(conv, 0, cuts[i], cuts[i]) : band_of(conv, axis, cuts[i]);
    const bool is_all_padding = part.src.layout.count() == 0;
    if (!is_all_padding) parts.push_back(part);
  }
  offer_sum(builder, conv, parts);
  return true;
}

}  // namespace zdnn
