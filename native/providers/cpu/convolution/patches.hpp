// A batch of images seen as a matrix, with a row for each position of a window and a column for each channel
// and tap ("im2col"). The matrix never exists whole: kernels read and write pieces of it.
#pragma once

#include <optional>

#include "ops/window.hpp"
#include "providers/cpu/common/block_copy.hpp"
#include "providers/cpu/matmul/gemm.hpp"

namespace zdnn {

class Patches {
 public:
  // `images` is [N, C, H, W]. Features count taps first if the channels are the fastest axis, else channels
  // first.
  Patches(const Layout& images, const WindowAxis& height, const WindowAxis& width);
  // With a window of one pixel.
  explicit Patches(const Layout& images);

  int64_t pixels() const { return batch_ * height_.dst * width_.dst; }
  int64_t features() const { return channels_ * taps(); }
  bool has_channels_last() const { return channels_last_; }

  // All matrices here are indexed [pixel, feature].
  // The piece where it lies, if it is floats at even distances.
  std::optional<Matrix<float>> in_place(void* data, Range pixels, Range features) const;
  // A piece in `scratch`, which holds scratch_size() floats, laid out for read() and write().
  Matrix<float> arrange(float* scratch, int64_t pixels, int64_t features) const;
  static int64_t scratch_size(int64_t pixels, int64_t features) { return (pixels + 32) * (features + 32); }

  // The beginning of what read() would touch, if the window is one pixel.
  std::optional<Block> first_run(const void* data, Range pixels, Range features) const;
  void read(const void* data, Range pixels, Range features, Matrix<float> values) const;
  // Only for a window of one pixel.
  void write(Matrix<float> values, void* data, Range pixels, Range features) const;

 private:
  // Pixels of one row of one image.
  struct Run {
    int64_t image, y;
    Range x;
  };

  int64_t taps() const { return height_.taps * width_.taps; }
  bool is_pointwise() const;
  Run run_at(int64_t pixel, int64_t end) const;
  // From the element at (image, channel, y, x); its rows or its columns are pixels, as in arrange().
  Block block(const void* data, int64_t image, int64_t channel, int64_t y, int64_t x, int64_t pixels,
              int64_t channels) const;
  void read_window_row(const void* data, const Run& run, int64_t ky, Range features,
                       Matrix<float> values) const;
  void read_tap(const void* data, const Run& run, int64_t ky, int64_t kx, Range features,
                Matrix<float> values) const;

  DataType type_;
  int64_t batch_, channels_;
  WindowAxis height_, width_;
  int64_t image_stride_, channel_stride_, y_stride_, x_stride_;
  bool channels_last_;
};

}  // namespace zdnn
