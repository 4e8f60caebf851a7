#include "kernels/pooling_lanes.hpp"

#include <utility>

#include "kernels/block.hpp"
#include "kernels/cuts.hpp"
#include "kernels/lookahead.hpp"
#include "kernels/math.hpp"
#include "kernels/thread_scratch.hpp"
#include "kernels/vector_choice.hpp"

namespace zdnn {
namespace {

constexpr int64_t kLanes = 16, kMostLanes = 64;
constexpr int64_t kBandFloats = 8 * 1024, kMostFloats = 1 << 20;

int64_t fewest_band_rows(const WindowAxis& height) {
  return height.taps > height.stride ? 4 * height.taps : height.stride;
}

// A task copies a band of rows of some channels, with the rows that its windows also reach, to pixels of
// whole vectors. In NCHW, neighbouring planes serve as the channels.
class MaximumBackward {
 public:
  MaximumBackward(const PoolingShape& shape, bool propagate_nan)
      : height_(shape.window[1]),
        width_(shape.window[2]),
        is_planar_(shape.channels == 1),
        propagate_nan_(propagate_nan),
        images_(is_planar_ ? 1 : shape.images),
        channels_(is_planar_ ? shape.images : shape.channels),
        groups_({0, channels_}, is_planar_ ? kLanes : kMostLanes, kLanes),
        pitch_(groups_.longest()),
        bands_({0, height_.src},
               round_up(std::max(fewest_band_rows(height_), kBandFloats / (width_.src * pitch_)),
                        height_.stride),
               height_.stride) {
    for (int64_t x = 0; x < width_.dst; ++x) columns_.push_back(width_.taps_inside(x));
  }

  void operator()(KernelArgs args) const {
    const int64_t rows = std::min(height_.src, bands_.longest() + 2 * height_.taps);
    const int64_t size = rows * width_.src * pitch_, tasks = images_ * groups_.count() * bands_.count();
    parallel_for(tasks, grain_for(size), [&](int64_t begin, int64_t end, int) {
      const ThreadScratch<float> src(size), diff_src(size), diff_dst(width_.dst * pitch_ * most_windows());
      // The lanes past the last channel are computed and dropped.
      if (channels_ % kLanes != 0) {
        fill_block(0.f, 1, size, src.data(), 0);
        fill_block(0.f, 1, width_.dst * pitch_ * most_windows(), diff_dst.data(), 0);
      }
      Task next = task(args, begin);
      for (int64_t number = begin; number < end; ++number) {
        const Task now = std::exchange(next, task(args, std::min(number + 1, end - 1)));
        read_block(now.src, src.data(), pitch_);
        if (now.windows.size() > 0) read_block(now.diff_dst, diff_dst.data(), pitch_);
        fill_block(0.f, 1, now.src.rows * pitch_, diff_src.data(), 0);
        const auto share =
            propagate_nan_ ? &MaximumBackward::share_out<true> : &MaximumBackward::share_out<false>;
        (this->*share)(now, next, src.data(), diff_dst.data(), diff_src.data());
        write_block(diff_src.data() + (now.band.begin - now.top) * width_.src * pitch_, pitch_, now.diff_src);
      }
    });
  }

 private:
  struct Task {
    Range band, windows;  // Rows of diff_src and of diff_dst.
    int64_t top;          // The first row of src that it reads.
    Block src, diff_dst, diff_src;
  };

  Task task(KernelArgs args, int64_t number) const {
    const int64_t plane = number / bands_.count(), image = plane / groups_.count();
    const Range band = bands_[number % bands_.count()], group = groups_[plane % groups_.count()];
    const Range windows = height_.positions_over(band), reached = rows_reached(band, windows);
    const auto part = [&](int operand, int64_t WindowAxis::* length, Range y) {
      return pixels(args.get<float>(operand), height_.*length, width_.*length, image, y, group);
    };
    return {band,
            windows,
            reached.begin,
            part(0, &WindowAxis::src, reached),
            part(1, &WindowAxis::dst, windows),
            part(2, &WindowAxis::src, band)};
  }

  int64_t most_windows() const { return (bands_.longest() + height_.taps) / height_.stride + 1; }

  Range rows_reached(Range band, Range windows) const {
    if (windows.size() == 0) return band;
    const Range spanned{height_.source(windows.begin, 0), height_.source(windows.end - 1, height_.taps)};
    return Range{std::min(band.begin, spanned.begin), std::max(band.end, spanned.end)}.within(
        {0, height_.src});
  }

  Block pixels(float* data, int64_t height, int64_t width, int64_t image, Range y, Range group) const {
    const int64_t pixel_stride = is_planar_ ? 1 : channels_, channel_stride = is_planar_ ? height * width : 1;
    float* const first =
        data + (image * height + y.begin) * width * pixel_stride + group.begin * channel_stride;
    return {DataType::f32, first, y.size() * width, group.size(), pixel_stride, channel_stride};
  }

  // Adds each window's gradient at its first maximum.
  template <bool kPropagateNan>
  void share_out(const Task& now, const Task& next, const float* src, const float* diff_dst,
                 float* diff_src) const {
    const Range windows = now.windows;
    const int64_t top = now.top, lanes = now.src.columns;
    const int64_t shares = std::max<int64_t>(1, windows.size() * width_.dst);
    vectorized([=, &now, &next](auto target) {
      using V = Vector<float, decltype(target)::kBytes>;
      using Bits = Vector<int32_t, decltype(target)::kBytes>;
      const WindowAxis height = height_, width = width_;
      const int64_t pitch = pitch_, row_pitch = width.src * pitch;
      const Range* const taps_of_column = columns_.data();
      const float* gradients = diff_dst;
      Lookahead ahead[] = {{now.diff_src, shares}, {next.src, shares}, {next.diff_dst, shares}};
      for (int64_t y = windows.begin; y < windows.end; ++y) {
        const Range rows = height.taps_inside(y);
        for (int64_t x = 0; x < width.dst; ++x, gradients += pitch) {
          for (Lookahead& part : ahead) part.fetch_share();
          const Range columns = taps_of_column[x];
          const int64_t corner =
              (height.source(y, rows.begin) - top) * row_pitch + width.source(x, columns.begin) * pitch;
          for (int64_t lane = 0; lane < lanes; lane += sizeof(V) / sizeof(float)) {
            const auto each_tap = [&](auto body) {
              for (int64_t ky = rows.begin, row = corner + lane; ky < rows.end; ++ky, row += row_pitch) {
                for (int64_t kx = columns.begin, at = row; kx < columns.end; ++kx, at += pitch)
                  body(at, load_vector<V>(src + at));
              }
            };
            V best = V{} - math::kInfinity<float>, left = load_vector<V>(gradients + lane);
            each_tap([&](int64_t, V value) {
              best = kPropagateNan ? if_nan(value, value, larger(value, best)) : larger(value, best);
            });
            each_tap([&](int64_t at, V value) {
              V share = if_equal(value, best, left, V{});
              if (kPropagateNan) share = if_nan(value, left, share);
              store_vector(diff_src + at, load_vector<V>(diff_src + at) + share);
              left = V(Bits(left) ^ Bits(share));
            });
          }
        }
      }
    });
  }

  WindowAxis height_, width_;
  bool is_planar_, propagate_nan_;
  int64_t images_, channels_;
  Cuts groups_;
  int64_t pitch_;  // Of the copied pixels.
  Cuts bands_;
  std::vector<Range> columns_;  // The taps of each window of a row that fall inside src.
};

}  // namespace

bool fills_lanes(const PoolingShape& shape, DataType type) {
  const auto& [depth, height, width] = static_cast<const std::array<WindowAxis, 3>&>(shape.window);
  const bool is_flat = depth.src == 1 && depth.dst == 1 && depth.taps == 1 && depth.pad == 0;
  const double band_floats = 1.0 * fewest_band_rows(height) * std::max(width.src, width.dst) * kMostLanes;
  return type == DataType::f32 && is_flat && band_floats <= kMostFloats &&
         (shape.channels == 1 ? shape.images : shape.channels) >= kLanes / 2;
}

HostKernel maximum_backward_in_lanes_kernel(const PoolingShape& shape, bool propagate_nan) {
  return MaximumBackward(shape, propagate_nan);
}

}  // namespace zdnn
