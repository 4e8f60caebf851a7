#include "providers/cpu/convolution/lower_planar.hpp"

#include <tuple>

#include "base/cpu.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "providers/cpu/convolution/depthwise.hpp"
#include "providers/cpu/convolution/patch_product.hpp"

namespace zdnn {
namespace {

// The positions of diff_src that leave `remainder` when divided by the stride are reached by every stride-th
// tap, in reverse order. Narrows `phase` to them along one axis; false if no tap reaches them.
bool take_phase(Conv2d& phase, int axis, int64_t remainder) {
  WindowAxis& window = axis == 2 ? phase.height : phase.width;
  const int64_t stride = window.stride, first_tap = (remainder + window.pad) % stride;
  if (first_tap >= window.taps) return false;
  const int64_t taps = ceil_div(window.taps - first_tap, stride),
                positions = ceil_div(window.src - remainder, stride);
  const int64_t pad = (taps - 1) * window.dilation - (remainder + window.pad) / stride;
  phase.weights = phase.weights.sliced(axis, first_tap, taps, stride).flipped(axis);
  phase.dst = phase.dst.sliced(axis, remainder, positions, stride);
  window = {window.dst, positions, taps, 1, window.dilation, pad};
  return true;
}

Step winograd_step(const std::string& name, const WinogradScheme& scheme, HostKernel kernel) {
  return {cat({name, " winograd ", scheme.name, " host"}), Step::Place::host, std::move(kernel),
          scheme.input_width()};
}

std::optional<WinogradChoice> cheapest_winograd(const Conv2d& conv) {
  const auto fits = [](const WindowAxis& axis, int64_t taps, int64_t stride) {
    return axis.taps == taps && axis.stride == stride && axis.dilation == 1;
  };
  if (conv.height.src == 1 || conv.width.src == 1) return std::nullopt;  // It is one-dimensional.
  std::optional<WinogradChoice> best;
  for (const WinogradScheme& scheme : kWinogradSchemes) {
    if (!fits(conv.height, scheme.taps_height, scheme.stride_height)) continue;
    if (!fits(conv.width, scheme.taps_width, scheme.stride_width)) continue;
    const WinogradConv candidate{scheme,          conv.src.layout, conv.weights.layout,
                                 conv.dst.layout, conv.height.pad, conv.width.pad};
    const WinogradSplit split = split_winograd(candidate);
    if (!best || split.cycles < best->split.cycles) best.emplace(WinogradChoice{candidate, split});
  }
  return best;
}

// A tap's gradient over only a few pixels may well be exactly zero, which Winograd's method would miss.
bool every_tap_sees_many_pixels(const Conv2d& conv) {
  const auto fewest_positions = [](const WindowAxis& axis) {
    return std::min(axis.positions_inside(0).size(), axis.positions_inside(axis.taps - 1).size());
  };
  return conv.src.dims()[0] * fewest_positions(conv.height) * fewest_positions(conv.width) >= 36;
}

// A tensor, and how a product sees it.
struct Factor2d {
  Tensor tensor;
  PatchMatrix matrix;

  Factor2d flipped() const { return {tensor, matrix.flipped()}; }
};

// c = a b. The kernel's vectors run along the rows of c, so it may compute the transpose instead.
void multiply(PlanBuilder& builder, const std::string& name, Factor2d a, Factor2d b, Factor2d c,
              std::optional<ProductSplit> split) {
  if (!c.matrix.has_contiguous_rows()) {
    std::tie(a, b, c) = std::tuple(b.flipped(), a.flipped(), c.flipped());
    if (split) std::swap(split->m, split->n);
  }
  if (!split) split = split_product(c.matrix.rows(), c.matrix.columns(), a.matrix.columns(), false);
  builder.kernel(name + " product", {reads(a.tensor), reads(b.tensor), writes(c.tensor)},
                 patch_product_kernel(a.matrix, b.matrix, c.matrix, *split));
}

// A matrix as a row of pixels, one for each of its rows.
Patches as_patches(const Layout& matrix) {
  return Patches(
      {matrix.type, {1, matrix.dims[1], 1, matrix.dims[0]}, {0, matrix.strides[1], 0, matrix.strides[0]}});
}

// `parts` is [part, K, C, height, width].
void store_total(PlanBuilder& builder, Tensor parts, const Output& diff_weights) {
  if (diff_weights.tensor.rank() == 3) parts = parts.without_axis(3);
  Expr total = parts.without_axis(0);
  for (int64_t i = 1; i < parts.dims()[0]; ++i) total = total + parts.sliced(0, i, 1).without_axis(0);
  builder.store(diff_weights, total);
}

const char* const kWeightsGradient = "convolution backward weights";

}  // namespace

std::vector<Conv2d> backward_phases(const Conv2d& conv, bool depthwise) {
  std::vector<Conv2d> phases;
  for (int64_t y = 0; y < std::min(conv.height.stride, conv.height.src); ++y) {
    for (int64_t x = 0; x < std::min(conv.width.stride, conv.width.src); ++x) {
      Conv2d phase{conv.dst, depthwise ? conv.weights : conv.weights.transposed(0, 1), conv.src, conv.height,
                   conv.width};
      if (take_phase(phase, 2, y) && take_phase(phase, 3, x)) phases.push_back(phase);
    }
  }
  return phases;
}

std::optional<WinogradChoice> choose_winograd(const Conv2d& conv, ConvMethod method,
                                              bool for_weights_gradient) {
  static const bool allowed = Tuning().winograd;
  if (!allowed || method == ConvMethod::direct) return std::nullopt;
  if (for_weights_gradient && !every_tap_sees_many_pixels(conv)) return std::nullopt;
  const std::optional<WinogradChoice> winograd = cheapest_winograd(conv);
  if (!winograd || method == ConvMethod::winograd) return winograd;

  // Below this, either way takes microseconds, and direct sums round less.
  constexpr double kFewestProducts = 4e6;
  const double weights = conv.weights.layout.count(), products = weights * conv.dst_pixels();
  const double direct_cycles = products * (1.0 / panel_width<float>() + 0.4 / conv.dst.dims()[1]);
  const double summing_cycles = for_weights_gradient ? 3 * weights * winograd->split.tile_parts : 0;
  const bool faster = winograd->split.cycles * thread_count() + summing_cycles < direct_cycles;
  return products >= kFewestProducts && faster ? winograd : std::nullopt;
}

void forward_by_winograd(PlanBuilder& builder, const std::string& name, const Conv2d& conv,
                         const WinogradChoice& choice) {
  builder.add(winograd_step(name, choice.conv.scheme, winograd_forward_kernel(choice.conv, choice.split)),
              {reads(conv.src), reads(conv.weights), writes(conv.dst)});
}

void forward_by_product(PlanBuilder& builder, const std::string& name, const Conv2d& conv) {
  const Patches patches(conv.src.layout, conv.height, conv.width);
  const Tensor ordered = patches.has_channels_last() ? conv.weights.permuted({0, 2, 3, 1}) : conv.weights;
  Tensor weights = builder.reshaped(ordered, {ordered.dims()[0], patches.features()});
  if (weights.layout.strides[0] != 1 && weights.layout.strides[1] != 1) {
    weights = builder.as(weights, Layout::packed(DataType::f32, weights.dims()));
  }
  multiply(builder, name, {conv.src, {patches}}, {weights, {as_patches(weights.layout), true}},
           {conv.dst, {Patches(conv.dst.layout)}}, std::nullopt);
}

void forward_depthwise(PlanBuilder& builder, const std::string& name, const Conv2d& conv,
                       bool across_channels) {
  const auto kernel = across_channels ? depthwise_lanes_kernel : depthwise_planes_kernel;
  const Tensor weights = builder.as(conv.weights, Layout::packed(DataType::f32, conv.weights.dims()));
  builder.kernel(name + " depthwise", {reads(conv.src), reads(weights), writes(conv.dst)},
                 kernel(conv.src.layout, conv.dst.layout, conv.height, conv.width));
}

void weights_gradient_by_winograd(PlanBuilder& builder, const Conv2d& conv, const WinogradChoice& choice,
                                  const Output& diff_weights) {
  const Layout layout = winograd_partial_sums(choice.conv, choice.split);
  const Tensor storage =
      builder.temporary(Layout::packed(DataType::f32, {layout.dims[0] * layout.strides[0]}));
  builder.add(
      winograd_step(kWeightsGradient, choice.conv.scheme, winograd_weights_kernel(choice.conv, choice.split)),
      {reads(conv.src), reads(conv.dst), writes(storage)});
  store_total(builder, storage.reinterpreted(layout), diff_weights);
}

void weights_gradient_by_product(PlanBuilder& builder, const Conv2d& conv, const Output& diff_weights) {
  const Patches patches(conv.src.layout, conv.height, conv.width);
  const Dims& dims = conv.weights.dims();
  const ProductSplit split = split_product(dims[0], patches.features(), patches.pixels(), true);
  const auto compute = [&](const Tensor& result) {
    multiply(builder, kWeightsGradient, {conv.dst, {Patches(conv.dst.layout), true}}, {conv.src, {patches}},
             {result, {as_patches(Layout::packed(result.type(), {dims[0], patches.features()}))}}, split);
  };
  if (split.k > 1) {
    const Dims order = patches.has_channels_last() ? Dims{0, 1, 3, 4, 2} : Dims::iota(5);
    const Tensor parts = builder.temporary(Layout::packed(DataType::f32, dims.inserted(0, split.k), order));
    compute(parts);
    return store_total(builder, parts, diff_weights);
  }
  const DataType type = diff_weights.is_plain() ? diff_weights.tensor.type() : DataType::f32;
  const Dims& wanted = diff_weights.tensor.dims();
  builder.produce(
      diff_weights,
      patches.has_channels_last() ? Layout::channels_last(type, wanted) : Layout::packed(type, wanted),
      compute);
}

void weights_gradient_depthwise(PlanBuilder& builder, const Conv2d& conv, const Output& diff_weights) {
  builder.produce(
      diff_weights, Layout::packed(DataType::f32, diff_weights.tensor.dims()), [&](const Tensor& result) {
        builder.kernel(
            cat({kWeightsGradient, " depthwise"}), {reads(conv.src), reads(conv.dst), writes(result)},
            depthwise_planes_gradient_kernel(conv.src.layout, conv.dst.layout, conv.height, conv.width));
      });
}

}  // namespace zdnn
