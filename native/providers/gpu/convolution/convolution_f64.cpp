#include "providers/gpu/convolution/convolution_f64.hpp"

#include <algorithm>

#include "ops/reduction.hpp"
#include "providers/gpu/convolution/convolution_f64_shape.h"
#include "providers/gpu/convolution/product_views.hpp"

namespace zdnn::gpu {
namespace {

// Counts through the tensor's four axes from `first` on.
Counting counting_through(const Tensor& tensor, int first) {
  Counting counting{};
  counting.count = narrow(tensor.dims().slice(first, first + kWideDigits).product());
  for (int i = 0; i < kWideDigits; ++i) {
    counting.digits[i] = divisor(tensor.dims()[first + i]);
    counting.strides[i] = stride_of(tensor, first + i);
  }
  return counting;
}

WideProduct shape_for(const Product& product, const Tensor& result) {
  const auto& [direction, given_window, source, partner] = product;
  const bool sums_positions = direction == ConvDirection::backward_weights;
  const bool is_gradient = direction == ConvDirection::backward_data;
  WideProduct shape{};
  shape.rows = counting_through(result, kOuterAxis);
  shape.terms = counting_through(partner, sums_positions ? kOuterAxis : kFirstSpatial);
  Counting &positions = sums_positions ? shape.terms : shape.rows,
           &taps = sums_positions ? shape.rows : shape.terms;
  positions.source_stride = stride_of(source, kOuterAxis);
  taps.source_stride = stride_of(source, kLastAxis);
  taps.is_spatial_first = true;
  const Window window = simplified(given_window);
  for (int i = 0; i < kSpatialAxes; ++i) {
    const WindowAxis& axis = window[i];
    const int64_t spacing = is_gradient ? axis.stride : 1, sign = is_gradient ? -1 : 1;
    positions.spatial_steps[i] = narrow(axis.stride / spacing);
    taps.spatial_steps[i] = narrow(sign * axis.dilation);
    shape.origins[i] = narrow(-sign * axis.pad);
    shape.spacings[i] = divisor(spacing);
    shape.spaced_sizes[i] = narrow(source.dims()[kFirstSpatial + i] * spacing);
    shape.source_strides[i] = stride_of(source, kFirstSpatial + i);
  }
  shape.columns = narrow(result.dims()[kLastAxis]);
  shape.partner_column_stride = stride_of(partner, sums_positions ? kLastAxis : kOuterAxis);
  shape.result_column_stride = stride_of(result, kLastAxis);
  shape.source_group_stride = stride_of(source, kInnerBatch);
  shape.partner_group_stride = stride_of(partner, kInnerBatch);
  shape.result_group_stride = stride_of(result, kInnerBatch);
  return shape;
}

}  // namespace

void add_convolution_in_f64(PlanBuilder& builder, const Conv& conv) {
  const Product product = product_of(with_factors_in(builder, conv, DataType::f64));
  const Output output = conv.output();
  const Dims dims = result_view(conv, output.tensor).dims();
  const int64_t groups = conv.groups(), terms = terms_of(conv);
  const int64_t down = ceil_div(dims.slice(kOuterAxis, kLastAxis).product(), kWideTile),
                across = ceil_div(dims[kLastAxis], kWideTile);
  // A long sum with few tiles is sliced, to fill the device.
  constexpr int64_t kBlocksOnEach = 2, kFewestTerms = 1024;
  const int64_t tiles = groups * down * across,
                wanted = ceil_div(kBlocksOnEach * profile_of(builder).multiprocessors, tiles);
  const int64_t slice_length = round_up(std::max(ceil_div(terms, wanted), kFewestTerms), kWideDepth);
  const int64_t slices = ceil_div(terms, slice_length);

  // `sums` has an axis for the slices before the output's.
  const auto add_launch = [&](const Tensor& sums) {
    WideProduct shape = shape_for(product, result_view(conv, sums.without_axis(0)));
    shape.slice_length = narrow(slice_length);
    shape.slice_stride = stride_of(sums, 0);
    const Grid grid{divisor(across), divisor(down), divisor(groups), divisor(1), divisor(1)};
    launch(builder, step_name(conv.direction),
           {Kernel::shipped("convolution_f64"), {tiles * slices, 1, 1}, kWideThreads},
           {reads(product.source), reads(product.partner), writes(sums), fixed(shape), fixed(grid)});
  };
  builder.produce(output, output.tensor.layout.compact(DataType::f64), [&](const Tensor& result) {
    if (slices == 1) return add_launch(result.with_unit_axis(0));
    const Tensor partial_sums =
        builder.temporary(Layout::packed(DataType::f64, result.dims().inserted(0, slices)));
    add_launch(partial_sums);
    reduce(builder, {Reduction::sum}, partial_sums, result.with_unit_axis(0));
  });
}

}  // namespace zdnn::gpu
