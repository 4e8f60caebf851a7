#include "kernels/softmax.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "kernels/fold.hpp"
#include "kernels/lanes.hpp"
#include "kernels/math.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

constexpr int64_t kColumns = 512;

// Neighbouring softmaxes whose elements lie `pitch` apart.
template <class T>
struct Band {
  int64_t length, pitch, columns;

  // Calls body(element, column) for the rows from `first` up to `last`.
  template <class Body>
  void each(int64_t first, int64_t last, const Body& body) const {
    for (int64_t row = first * pitch; row < last * pitch; row += pitch) {
#pragma omp simd
      for (int64_t c = 0; c < columns; ++c) body(row + c, c);
    }
  }

  // Blocks of rows are summed in T and their sums in double, so that long columns lose no digits.
  template <class Term>
  void sum(T* sums, const Term& term) const {
    constexpr int64_t kBlock = 32;
    double totals[kColumns];
    std::fill_n(totals, columns, 0.0);
    for (int64_t row = 0; row < length; row += kBlock) {
      std::fill_n(sums, columns, T(0));
      each(row, std::min(length, row + kBlock), [&](int64_t i, int64_t c) { sums[c] += term(i, c); });
      for (int64_t c = 0; c < columns; ++c) totals[c] += sums[c];
    }
    std::copy_n(totals, columns, sums);
  }
};

template <class T>
void forward_row(const T* __restrict src, T* __restrict dst, int64_t length, bool logarithm) {
  const T largest = largest_in(src, length);
  for (int64_t i = 0; i < length; ++i) dst[i] = math::exp(src[i] - largest);
  const T total = sum_lanes<T, 1>(length, [=](auto at) { return std::array{at(dst)}; })[0];
  if (logarithm) {
    const T shift = math::log(total);
    for (int64_t i = 0; i < length; ++i) dst[i] = src[i] - largest - shift;
  } else {
    const T scale = 1 / total;
    for (int64_t i = 0; i < length; ++i) dst[i] *= scale;
  }
}

template <class T>
void forward_band(const T* src, T* dst, const Band<T>& band, bool logarithm) {
  T largest[kColumns], factor[kColumns];
  std::fill_n(largest, band.columns, -math::kInfinity<T>);
  band.each(0, band.length,
            [&](int64_t i, int64_t c) { largest[c] = src[i] > largest[c] ? src[i] : largest[c]; });
  band.sum(factor, [&](int64_t i, int64_t c) { return dst[i] = math::exp(src[i] - largest[c]); });
  if (logarithm) {
    for (int64_t c = 0; c < band.columns; ++c) factor[c] = math::log(factor[c]);
    band.each(0, band.length, [&](int64_t i, int64_t c) { dst[i] = src[i] - largest[c] - factor[c]; });
  } else {
    for (int64_t c = 0; c < band.columns; ++c) factor[c] = 1 / factor[c];
    band.each(0, band.length, [&](int64_t i, int64_t c) { dst[i] *= factor[c]; });
  }
}

template <class T>
void backward_row(const T* y, const T* dy, T* __restrict dx, int64_t length, bool logarithm) {
  if (logarithm) {
    const T total = sum_lanes<T, 1>(length, [=](auto at) { return std::array{at(dy)}; })[0];
    for (int64_t i = 0; i < length; ++i) dx[i] = dy[i] - math::exp(y[i]) * total;
  } else {
    const T total = sum_lanes<T, 1>(length, [=](auto at) { return std::array{at(dy) * at(y)}; })[0];
    for (int64_t i = 0; i < length; ++i) dx[i] = y[i] * (dy[i] - total);
  }
}

template <class T>
void backward_band(const T* y, const T* dy, T* dx, const Band<T>& band, bool logarithm) {
  T total[kColumns];
  if (logarithm) {
    band.sum(total, [=](int64_t i, int64_t) { return dy[i]; });
    band.each(0, band.length, [&](int64_t i, int64_t c) { dx[i] = dy[i] - math::exp(y[i]) * total[c]; });
  } else {
    band.sum(total, [=](int64_t i, int64_t) { return dy[i] * y[i]; });
    band.each(0, band.length, [&](int64_t i, int64_t c) { dx[i] = y[i] * (dy[i] - total[c]); });
  }
}

// Calls `row(first)` or `band(first, band)` with the offset of each one's first element.
template <class T, class OnRow, class OnBand>
void for_each_softmax(const SoftmaxShape& shape, OnRow row, OnBand band) {
  const int64_t length = shape.length, inner = shape.inner;
  const int64_t width = round_up(ceil_div(inner, ceil_div(inner, kColumns)), 16),
                bands = ceil_div(inner, width);
  const int64_t grain = grain_for(2 * length * std::min(inner, width));
  parallel_for(shape.outer * bands, grain, [=](int64_t begin, int64_t end, int) {
    if (inner == 1) {
      return vectorized([=](auto) {
        for (int64_t task = begin; task < end; ++task) row(task * length);
      });
    }
    vectorized([=](auto) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = task % bands * width;
        band(task / bands * length * inner + column, Band<T>{length, inner, std::min(width, inner - column)});
      }
    });
  });
}

}  // namespace

HostKernel softmax_forward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    T *src = args.get<T>(0), *dst = args.get<T>(1);
    for_each_softmax<T>(
        shape, [=](int64_t at) { forward_row(src + at, dst + at, shape.length, logarithm); },
        [=](int64_t at, const Band<T>& band) { forward_band(src + at, dst + at, band, logarithm); });
  });
}

HostKernel softmax_backward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    T *y = args.get<T>(0), *dy = args.get<T>(1), *dx = args.get<T>(2);
    for_each_softmax<T>(
        shape, [=](int64_t at) { backward_row(y + at, dy + at, dx + at, shape.length, logarithm); },
        [=](int64_t at, const Band<T>& band) { backward_band(y + at, dy + at, dx + at, band, logarithm); });
  });
}

}  // namespace zdnn
