#include "providers/cpu/convolution/conv_double.hpp"

#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/thread_scratch.hpp"
#include "providers/cpu/matmul/gemm.hpp"

namespace zdnn {
namespace {

constexpr int64_t kPixels = 96;  // Gathered for one matrix product.

// Finds, for a run of written pixels and one tap, the pixels that they read. Forward, dst reads src; in
// reverse, diff_src reads diff_dst.
class PixelMap {
 public:
  PixelMap(const ConvShape& shape, bool reverse)
      : window_(shape.window), batch_(shape.batch), reverse_(reverse) {}

  int64_t written_pixels() const {
    return batch_ * window_.product(reverse_ ? &WindowAxis::src : &WindowAxis::dst);
  }
  int64_t taps() const { return window_.product(&WindowAxis::taps); }

  // -1 stands for a zero.
  void find(int64_t first, int64_t count, int64_t tap, int64_t* read) const {
    int64_t position[3], taps[3];
    for (int axis = 2; axis >= 0; --axis) {
      position[axis] = first % written_size(axis);
      first /= written_size(axis);
      taps[axis] = tap % window_[axis].taps;
      tap /= window_[axis].taps;
    }
    for (int64_t i = 0, image = first; i < count; ++i) {
      read[i] = image;
      for (int axis = 0; axis < 3 && read[i] >= 0; ++axis)
        read[i] = extend(read[i], axis, position[axis], taps[axis]);
      int axis = 2;
      for (; axis >= 0 && ++position[axis] == written_size(axis); --axis) position[axis] = 0;
      image += axis < 0;
    }
  }

 private:
  int64_t written_size(int axis) const { return reverse_ ? window_[axis].src : window_[axis].dst; }

  // Appends one axis to the number of a pixel that is read.
  int64_t extend(int64_t outer, int axis, int64_t position, int64_t tap) const {
    const WindowAxis& along = window_[axis];
    int64_t at = reverse_ ? position - along.source(0, tap) : along.source(position, tap);
    if (reverse_ && along.stride > 1) at = at % along.stride == 0 ? at / along.stride : -1;
    const int64_t size = reverse_ ? along.dst : along.src;
    return at >= 0 && at < size ? outer * size + at : -1;
  }

  Window window_;
  int64_t batch_;
  bool reverse_;
};

// Copies `channels` values of each listed pixel to the rows of `patches`.
void gather(Matrix<const double> pixels, const int64_t* read, int64_t count, int64_t channels,
            Matrix<double> patches) {
  for (int64_t i = 0; i < count; ++i) {
    if (read[i] < 0) {
      std::fill_n(patches.at(i, 0).data, channels, 0.0);
    } else {
      std::copy_n(pixels.at(read[i], 0).data, channels, patches.at(i, 0).data);
    }
  }
}

void multiply_add(const double* a, const double* b, double* sums, int64_t count) {
  vectorized([=](auto) {
    for (int64_t i = 0; i < count; ++i) sums[i] += a[i] * b[i];
  });
}

// out[pixel, group, written] = sum over taps and read channels of in[map(pixel, tap), group, read] * weights.
HostKernel correlate(const PixelMap& map, int64_t groups, int64_t read, int64_t written) {
  return [=](KernelArgs args) {
    const Matrix<const double> in{args.get<double>(0), groups * read};
    const int64_t depth = map.taps() * read;
    const Matrix<const double> weights{args.get<double>(1), depth};
    const Matrix<double> out{args.get<double>(2), groups * written};
    const int64_t tiles = ceil_div(map.written_pixels(), kPixels);
    parallel_for(
        tiles * groups, grain_for(kPixels * depth * written / 4), [&](int64_t begin, int64_t end, int) {
          const ThreadScratch<double> patches(kPixels * depth);
          int64_t pixels[kPixels];
          for (int64_t task = begin; task < end; ++task) {
            const int64_t first = task / groups * kPixels, group = task % groups;
            const int64_t count = std::min(kPixels, map.written_pixels() - first);
            for (int64_t tap = 0; tap < map.taps(); ++tap) {
              map.find(first, count, tap, pixels);
              gather(in.at(0, group * read), pixels, count, read, {patches.data() + tap * read, depth});
            }
            gemm<double>(count, written, depth, {patches.data(), depth},
                         weights.at(group * written, 0).transposed(), out.at(first, group * written), false);
          }
        });
  };
}

HostKernel correlate_depthwise(const PixelMap& map, int64_t groups) {
  return [=](KernelArgs args) {
    const double *in = args.get<double>(0), *weights = args.get<double>(1);
    parallel_for(map.written_pixels(), grain_for(map.taps() * groups), [&](int64_t begin, int64_t end, int) {
      int64_t pixels[kPixels];
      for (int64_t first = begin; first < end; first += kPixels) {
        const int64_t count = std::min(kPixels, end - first);
        double* out = args.get<double>(2) + first * groups;
        std::fill_n(out, count * groups, 0.0);
        for (int64_t tap = 0; tap < map.taps(); ++tap) {
          map.find(first, count, tap, pixels);
          for (int64_t i = 0; i < count; ++i) {
            if (pixels[i] >= 0)
              multiply_add(in + pixels[i] * groups, weights + tap * groups, out + i * groups, groups);
          }
        }
      }
    });
  };
}

// Threads share out the weights, never a sum, so the result does not depend on their number.
HostKernel weight_gradient(const PixelMap& map, int64_t groups, int64_t read, int64_t written) {
  // Few channels are gathered for several taps at once, to make the product wide enough.
  const int64_t taps_at_once = std::min(ceil_div(32, read), map.taps()),
                bands = ceil_div(map.taps(), taps_at_once);
  const int64_t height = std::min<int64_t>(written, 96), blocks = ceil_div(written, height);
  return [=](KernelArgs args) {
    const Matrix<const double> src{args.get<double>(0), groups * read},
        diff_dst{args.get<double>(1), groups * written};
    const Matrix<double> diff_weights{args.get<double>(2), map.taps() * read};
    const int64_t width = taps_at_once * read, total = map.written_pixels();
    parallel_for(
        groups * bands * blocks, grain_for(total * width * height / 4), [&](int64_t begin, int64_t end, int) {
          const ThreadScratch<double> patches(kPixels * width);
          int64_t pixels[kPixels];
          for (int64_t task = begin; task < end; ++task) {
            const int64_t group = task / blocks / bands, first_tap = task / blocks % bands * taps_at_once;
            const int64_t top = task % blocks * height, row = group * written + top;
            const int64_t taps = std::min(taps_at_once, map.taps() - first_tap);
            for (int64_t first = 0; first < total; first += kPixels) {
              const int64_t count = std::min(kPixels, total - first);
              for (int64_t tap = 0; tap < taps; ++tap) {
                map.find(first, count, first_tap + tap, pixels);
                gather(src.at(0, group * read), pixels, count, read, {patches.data() + tap * read, width});
              }
              gemm<double>(std::min(height, written - top), taps * read, count,
                           diff_dst.at(first, row).transposed(), {patches.data(), width},
                           diff_weights.at(row, first_tap * read), first > 0);
            }
          }
        });
  };
}

HostKernel weight_gradient_depthwise(const PixelMap& map, int64_t groups) {
  return [=](KernelArgs args) {
    const double *src = args.get<double>(0), *diff_dst = args.get<double>(1);
    parallel_for(map.taps(), grain_for(map.written_pixels() * groups), [&](int64_t begin, int64_t end, int) {
      double* diff_weights = args.get<double>(2);
      std::fill(diff_weights + begin * groups, diff_weights + end * groups, 0.0);
      int64_t pixels[kPixels];
      for (int64_t first = 0; first < map.written_pixels(); first += kPixels) {
        const int64_t count = std::min(kPixels, map.written_pixels() - first);
        for (int64_t tap = begin; tap < end; ++tap) {
          map.find(first, count, tap, pixels);
          for (int64_t i = 0; i < count; ++i) {
            if (pixels[i] < 0) continue;
            multiply_add(src + pixels[i] * groups, diff_dst + (first + i) * groups,
                         diff_weights + tap * groups, groups);
          }
        }
      }
    });
  };
}

}  // namespace

HostKernel conv_forward_f64(const ConvShape& shape) {
  const PixelMap map(shape, false);
  return shape.is_depthwise() ? correlate_depthwise(map, shape.groups)
                              : correlate(map, shape.groups, shape.src_channels, shape.dst_channels);
}

HostKernel conv_backward_data_f64(const ConvShape& shape) {
  const PixelMap map(shape, true);
  return shape.is_depthwise() ? correlate_depthwise(map, shape.groups)
                              : correlate(map, shape.groups, shape.dst_channels, shape.src_channels);
}

HostKernel conv_backward_weights_f64(const ConvShape& shape) {
  const PixelMap map(shape, false);
  return shape.is_depthwise() ? weight_gradient_depthwise(map, shape.groups)
                              : weight_gradient(map, shape.groups, shape.src_channels, shape.dst_channels);
}

}  // namespace zdnn
