#include "providers/cpu/softmax/softmax.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "base/simd/math.hpp"
#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/block_copy.hpp"
#include "providers/cpu/common/lane_reduction.hpp"
#include "providers/cpu/common/prefetch.hpp"
#include "providers/cpu/common/row_reduction.hpp"
#include "providers/cpu/common/thread_scratch.hpp"

namespace zdnn {
namespace {

constexpr int64_t kColumns = 512;
constexpr int64_t kShortRow = 64;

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

// Rows too short to fill vectors are transposed into bands.
template <class T, size_t kTensors, class OnBand>
void for_short_rows(int64_t count, int64_t length, std::array<T*, kTensors> tensors, OnBand on_band) {
  constexpr int64_t kRows = 64, kPitch = kRows + 16;
  parallel_for(ceil_div(count, kRows), grain_for(2 * length * kRows), [&](int64_t begin, int64_t end, int) {
    const ThreadScratch<T> scratch(kTensors * length * kPitch);
    std::array<T*, kTensors> bands;
    for (size_t i = 0; i < kTensors; ++i) bands[i] = scratch.data() + i * length * kPitch;
    for (int64_t first = begin * kRows; first < std::min(count, end * kRows); first += kRows) {
      const int64_t rows = std::min(kRows, count - first);
      const auto part = [&](T* tensor) {
        return Block{kTypeOf<T>, tensor + first * length, length, rows, 1, length};
      };
      for (size_t i = 0; i < kTensors; ++i) {
        // A transposition jumps about, which defeats the hardware's prefetcher.
        const int64_t band_bytes = rows * length * sizeof(T);
        prefetch<Cache::first>(tensors[i] + first * length, band_bytes, band_bytes);
        if (i + 1 < kTensors) read_block(part(tensors[i]), bands[i], kPitch);
      }
      on_band(bands, Band<T>{length, kPitch, rows});
      write_block<T>(bands.back(), kPitch, part(tensors.back()));
    }
  });
}

// Calls `on_row(pointers)` or `on_band(pointers, band)` with each tensor's first element. The last is
// written.
template <class T, size_t kTensors, class OnRow, class OnBand>
void for_each_softmax(const SoftmaxShape& shape, KernelArgs args, OnRow on_row, OnBand on_band) {
  using Pointers = std::array<T*, kTensors>;
  const auto at = [=](int64_t offset) {
    Pointers pointers;
    for (size_t i = 0; i < kTensors; ++i) pointers[i] = args.get<T>(i) + offset;
    return pointers;
  };
  const auto run_band = [=](Pointers pointers, Band<T> band) {
    vectorized([=](auto) { on_band(pointers, band); });
  };
  const int64_t length = shape.length, inner = shape.inner;
  if (inner == 1 && length < kShortRow && shape.outer >= 16)
    return for_short_rows(shape.outer, length, at(0), run_band);
  const int64_t width = round_up(ceil_div(inner, ceil_div(inner, kColumns)), 16),
                bands = ceil_div(inner, width);
  const int64_t grain = grain_for(2 * length * std::min(inner, width));
  parallel_for(shape.outer * bands, grain, [=](int64_t begin, int64_t end, int) {
    if (inner == 1) {
      return vectorized([=](auto) {
        for (int64_t task = begin; task < end; ++task) on_row(at(task * length));
      });
    }
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % bands * width;
      run_band(at(task / bands * length * inner + column), {length, inner, std::min(width, inner - column)});
    }
  });
}

}  // namespace

HostKernel softmax_forward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    for_each_softmax<T, 2>(
        shape, args, [=, length = shape.length](auto at) { forward_row(at[0], at[1], length, logarithm); },
        [=](auto at, const Band<T>& band) { forward_band(at[0], at[1], band, logarithm); });
  });
}

HostKernel softmax_backward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    for_each_softmax<T, 3>(
        shape, args,
        [=, length = shape.length](auto at) { backward_row(at[0], at[1], at[2], length, logarithm); },
        [=](auto at, const Band<T>& band) { backward_band(at[0], at[1], at[2], band, logarithm); });
  });
}

}  // namespace zdnn
