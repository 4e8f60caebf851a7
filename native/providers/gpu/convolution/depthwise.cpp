#include "providers/gpu/convolution/depthwise.hpp"

#include "providers/gpu/convolution/depthwise_shape.h"
#include "providers/gpu/convolution/product_views.hpp"

namespace zdnn::gpu {
namespace {

constexpr int64_t kMostSharedWeights = 8192;
// More would give a block too many weights to fetch for its few positions.
constexpr int64_t kMostLanes = 8;

int narrow(int64_t value) { return static_cast<int>(value); }

bool has_small_images(const Tensor& tensor) {
  const Layout plane = tensor.without_axis(0).without_axis(0).layout;
  return plane.end_byte() - plane.begin_byte() <= INT32_MAX;
}

bool has_channels_in_fours(const Tensor& tensor) {
  return stride_of(tensor, kLastAxis) == 1 && tensor.dims()[kLastAxis] % 4 == 0 &&
         is_aligned_apart_from(tensor, {kLastAxis}, 4);
}

// What both kernels read, and how their threads stand across the channels.
struct Work {
  Work(const Conv& conv, const Tensor& source, const Tensor& positioned, bool allows_vectors);

  const Kernel& kernel(const std::string& name) const {
    return Kernel::shipped(name + "_x" + std::to_string(vector) + "_" + to_text(source.type()));
  }
  Use read(const Tensor& tensor) const { return aligned(reads(tensor), vector * size_of(tensor.type())); }

  Tensor source, weights;
  Depthwise shape{};
  int64_t taps;
  int vector;
};

// `positioned` is the tensor that has an element for each position and channel.
Work::Work(const Conv& conv, const Tensor& source, const Tensor& positioned, bool allows_vectors)
    : source(source) {
  const Window window = simplified(conv.shape().window);
  const int64_t channels = positioned.dims()[kLastAxis], multiplier = channels / source.dims()[kLastAxis];
  taps = window.product(&WindowAxis::taps);
  const bool has_vectors =
      allows_vectors && multiplier == 1 && has_channels_in_fours(source) && has_channels_in_fours(positioned);
  vector = has_vectors ? 4 : 1;
  const bool has_adjacent_channels = stride_of(positioned, kLastAxis) == 1;
  const int64_t most_lanes =
      has_adjacent_channels ? std::min<int64_t>(kMostLanes, kMostSharedWeights / (taps * vector)) : 1;
  const int64_t channel_blocks = ceil_div(channels / vector, most_lanes),
                lanes = ceil_div(channels / vector, channel_blocks);

  const bool is_gradient = conv.direction == ConvDirection::backward_data;
  const WindowAxis &depth = window[0], &height = window[1];
  shape.is_dense = depth.src * depth.dst * depth.taps == 1 && depth.pad == 0 && height.taps > 1 &&
                   height.stride == 1 && height.dilation == 1 && (!is_gradient || window[2].stride == 1);
  // The data's gradient reads the taps from the last to the first.
  weights = with_three_spatial_axes(conv.weights);
  int64_t positions = positioned.dims()[kOuterAxis];
  for (int i = 0; i < kSpatialAxes; ++i) {
    const WindowAxis& axis = window[i];
    const int64_t spacing = is_gradient ? axis.stride : 1;
    const int64_t origin = is_gradient ? axis.pad - (axis.taps - 1) * axis.dilation : -axis.pad;
    if (is_gradient) weights = weights.flipped(2 + i);
    int64_t threads = positioned.dims()[kFirstSpatial + i];
    if (shape.is_dense && i == 1) threads = ceil_div(threads, kDenseRows);
    if (!shape.is_dense && i == 2 && conv.direction != ConvDirection::backward_weights) {
      threads = round_up(ceil_div(threads, kPositionsAtOnce), spacing);
    }
    positions *= threads;
    shape.axes[i] = {divisor(threads),
                     divisor(axis.taps),
                     divisor(spacing),
                     narrow(source.dims()[kFirstSpatial + i] * spacing),
                     narrow(axis.stride / spacing),
                     narrow(origin),
                     narrow(axis.dilation),
                     narrow(stride_of(source, kFirstSpatial + i)),
                     narrow(stride_of(positioned, kFirstSpatial + i)),
                     narrow(stride_of(weights, 2 + i))};
  }
  shape.height = narrow(positioned.dims()[kLastAxis - 2]);
  shape.lanes = divisor(lanes);
  shape.channel_blocks = divisor(channel_blocks);
  shape.multiplier = divisor(multiplier);
  shape.block_positions = narrow(kDepthwiseThreads / lanes);
  shape.positions = narrow(positions);
  shape.channels = narrow(channels);
  shape.width = narrow(positioned.dims()[kLastAxis - 1]);
  shape.source_image_stride = stride_of(source, kOuterAxis);
  shape.source_channel_stride = stride_of(source, kLastAxis);
  shape.image_stride = stride_of(positioned, kOuterAxis);
  shape.channel_stride = stride_of(positioned, kLastAxis);
  shape.weights_channel_stride = stride_of(weights, 0);
}

Tensor ungrouped_view(const Tensor& activations) { return activations_view(activations, 1); }

void add_sliding(PlanBuilder& builder, const Conv& conv, const Destination& destination) {
  const Work work(conv, ungrouped_view(conv.first_input()), destination.tensor,
                  run_length(destination, {kLastAxis}) > 1);
  const Depthwise& shape = work.shape;
  Result result = result_for(destination);
  result.run_length = work.vector;
  const int64_t blocks = ceil_div(shape.positions, shape.block_positions) * shape.channel_blocks.value;
  const int shared_bytes = narrow(work.taps * shape.lanes.value * work.vector * sizeof(float));
  launch(builder, step_name(conv.direction),
         {work.kernel("depthwise"), {blocks, 1, 1}, kDepthwiseThreads, shared_bytes},
         with_destination(builder, {work.read(work.source), reads(work.weights), fixed(shape)}, destination,
                          result));
}

void add_weights_gradient(PlanBuilder& builder, const Conv& conv, const Destination& destination) {
  const Tensor gradient = ungrouped_view(conv.dst);
  Work work(conv, ungrouped_view(conv.src), gradient, true);
  Depthwise& shape = work.shape;
  const int64_t planes = shape.axes[0].taps.value;
  const int64_t squares =
      ceil_div(shape.axes[1].taps.value, kTapsAtOnce) * ceil_div(shape.axes[2].taps.value, kTapsAtOnce);
  // Enough blocks to fill the device, in each of which a thread's sum is neither short nor inaccurately long.
  constexpr int64_t kBlocksOnEach = 12, kFewestTerms = 2, kMostTerms = 256;
  const int64_t slice_blocks = shape.channel_blocks.value * squares * planes;
  const int64_t wanted_slices =
      std::max<int64_t>(kBlocksOnEach * profile_of(builder).multiprocessors / slice_blocks, 1);
  const int64_t terms =
      std::clamp(ceil_div(shape.positions, wanted_slices * shape.block_positions), kFewestTerms, kMostTerms);
  shape.slice_length = narrow(terms * shape.block_positions);
  const int64_t slices = ceil_div(shape.positions, shape.slice_length);

  const Result result = result_for(destination);
  const Tensor partial_sums = partial_sums_for(builder, destination, result, slices);
  launch(builder, step_name(conv.direction),
         {work.kernel("depthwise_weights"),
          {slices * shape.channel_blocks.value, squares, planes},
          kDepthwiseThreads},
         {work.read(work.source), work.read(gradient), fixed(shape), writes(partial_sums),
          fixed(narrow(partial_sums.dims().back()))});
  sum_slices(builder, step_name(conv.direction), partial_sums, destination, result);
}

}  // namespace

bool suits_depthwise_kernels(const Conv& conv) {
  const ConvShape shape = conv.shape();
  const bool sums_channels = conv.direction == ConvDirection::backward_data && shape.dst_channels > 1;
  if (shape.groups == 1 || shape.src_channels > 1 || sums_channels) return false;
  const DataType type = conv.first_input().type();
  const Window window = simplified(shape.window);
  if (!is_kernel_type(type) || conv.second_input().type() != type || !has_small_coordinates(window))
    return false;
  // The bound on the counts leaves room for an f32 copy of the result, and for the threads that overhang.
  const auto is_small = [&](const Tensor& tensor) {
    return has_small_images(tensor) && tensor.layout.count() <= INT32_MAX / (window[2].stride + 1);
  };
  return window.product(&WindowAxis::taps) * 4 <= kMostSharedWeights && is_small(conv.src) &&
         is_small(conv.dst) && has_small_images(conv.weights);
}

void add_depthwise(PlanBuilder& builder, const Conv& conv) {
  const bool writes_weights = conv.direction == ConvDirection::backward_weights;
  const auto as_result = [&](const Tensor& tensor) {
    // The weights' one read channel goes first, so that the rows' fastest axis is the last tap.
    return writes_weights ? ungrouped_view(tensor.transposed(0, 1)) : ungrouped_view(tensor);
  };
  produce_product(builder, conv.output(), as_result, [&](const Destination& destination) {
    (writes_weights ? add_weights_gradient : add_sliding)(builder, conv, destination);
  });
}

}  // namespace zdnn::gpu
