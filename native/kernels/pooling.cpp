#include "kernels/pooling.hpp"

#include <vector>

#include "kernels/math.hpp"
#include "kernels/thread_scratch.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

// The window is separable: first the src rows under a dst row are combined into one, then its taps.
template <class T, class Combine>
void pool_row(const PoolingShape& shape, const T* image, int64_t d, int64_t h, T identity, Combine combine,
              T* __restrict merged, T* __restrict dst) {
  const WindowAxis depth = shape.window[0], height = shape.window[1], width = shape.window[2];
  const int64_t channels = shape.channels, length = width.src * channels;
  const Range planes = depth.taps_inside(d), rows = height.taps_inside(h);
  std::fill_n(merged, length, identity);
  for (int64_t kd = planes.begin; kd < planes.end; ++kd) {
    for (int64_t kh = rows.begin; kh < rows.end; ++kh) {
      const T* row = image + (depth.source(d, kd) * height.src + height.source(h, kh)) * length;
      for (int64_t i = 0; i < length; ++i) merged[i] = combine(merged[i], row[i]);
    }
  }
  std::fill_n(dst, width.dst * channels, identity);
  for (int64_t kw = 0; kw < width.taps; ++kw) {
    const Range positions = width.positions_inside(kw);
    if (positions.size() == 0) continue;
    const T* from = merged + width.source(positions.begin, kw) * channels;
    T* to = dst + positions.begin * channels;
    const auto sweep = [&](int64_t count, int64_t stride) {
      for (int64_t i = 0; i < count; ++i) to[i] = combine(to[i], from[i * stride]);
    };
    if (width.stride == 1) {
      sweep(positions.size() * channels, 1);
    } else if (channels == 1 && width.stride == 2) {
      sweep(positions.size(), 2);
    } else {
      for (int64_t w = 0; w < positions.size(); ++w, to += channels, from += width.stride * channels)
        sweep(channels, 1);
    }
  }
}

// `finish(dst_row, d, h)` follows each row.
template <class T, class Combine, class Finish>
HostKernel pool(const PoolingShape& shape, T identity, Combine combine, Finish finish) {
  return [=](KernelArgs args) {
    const Window& window = shape.window;
    const int64_t rows = window[0].dst * window[1].dst, length = window[2].dst * shape.channels;
    const int64_t image_size = window.product(&WindowAxis::src) * shape.channels;
    const int64_t grain = grain_for(length * window.product(&WindowAxis::taps) / 4);
    parallel_for(shape.images * rows, grain, [&](int64_t begin, int64_t end, int) {
      const ThreadScratch<T> merged(window[2].src * shape.channels);
      vectorized([&](auto) {
        for (int64_t row = begin; row < end; ++row) {
          const int64_t d = row % rows / window[1].dst, h = row % window[1].dst;
          T* dst = args.get<T>(1) + row * length;
          pool_row(shape, args.get<T>(0) + row / rows * image_size, d, h, identity, combine, merged.data(),
                   dst);
          finish(dst, d, h);
        }
      });
    });
  };
}

template <class T>
HostKernel average(const PoolingShape& shape, bool counts_padding) {
  const Window& window = shape.window;
  const auto counted = [=](int axis, int64_t position) {
    return static_cast<T>(counts_padding ? window[axis].taps_inside_padding(position)
                                         : window[axis].taps_inside(position).size());
  };
  std::vector<T> widths;  // For each element of a dst row.
  for (int64_t w = 0; w < window[2].dst; ++w) widths.insert(widths.end(), shape.channels, counted(2, w));
  const auto divide = [=](T* dst, int64_t d, int64_t h) {
    const T rows = counted(0, d) * counted(1, h);
    for (size_t i = 0; i < widths.size(); ++i) dst[i] /= std::max(rows * widths[i], T(1));
  };
  return pool<T>(shape, 0, [](T a, T b) { return a + b; }, divide);
}

template <class T>
HostKernel maximum(const PoolingShape& shape, bool propagate_nan) {
  const auto keep = [](T*, int64_t, int64_t) {};
  if (propagate_nan)
    return pool(shape, -math::kInfinity<T>, [](T a, T b) { return math::max_or_nan(a, b); }, keep);
  return pool(shape, -math::kInfinity<T>, [](T best, T next) { return next > best ? next : best; }, keep);
}

}  // namespace

HostKernel pooling_forward_kernel(const PoolingShape& shape, PoolingMode mode, bool propagate_nan,
                                  DataType type) {
  return with_real_type(type, [&](auto zero) {
    using T = decltype(zero);
    return mode == PoolingMode::max ? maximum<T>(shape, propagate_nan)
                                    : average<T>(shape, mode == PoolingMode::average_with_padding);
  });
}

}  // namespace zdnn
