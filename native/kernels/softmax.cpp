#include "kernels/softmax.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "kernels/math.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

// Sums are kept in double, a block at a time, so that long rows lose no digits.
template <class T>
void softmax_row(const T* src, T* dst, int64_t length, bool logarithm) {
  constexpr int64_t kBlock = 512;
  T largest = -math::kInfinity<T>;
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < length; ++i) largest = src[i] > largest ? src[i] : largest;
  double total = 0;
  for (int64_t first = 0; first < length; first += kBlock) {
    const int64_t last = std::min(length, first + kBlock);
    T sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = first; i < last; ++i) sum += dst[i] = math::exp(src[i] - largest);
    total += sum;
  }
  if (logarithm) {
    const T shift = std::log(total);
    for (int64_t i = 0; i < length; ++i) dst[i] = src[i] - largest - shift;
  } else {
    const T scale = 1 / total;
    for (int64_t i = 0; i < length; ++i) dst[i] *= scale;
  }
}

constexpr int64_t kColumns = 128;

// Up to kColumns neighbouring softmaxes whose elements lie `pitch` apart.
template <class T>
void softmax_columns(const T* src, T* dst, int64_t length, int64_t pitch, int64_t columns, bool logarithm) {
  T largest[kColumns], factor[kColumns];
  double total[kColumns] = {};
  const auto each = [=](auto body) {
    for (int64_t row = 0; row < length * pitch; row += pitch) {
#pragma omp simd
      for (int64_t c = 0; c < columns; ++c) body(row + c, c);
    }
  };
  std::fill_n(largest, columns, -math::kInfinity<T>);
  each([&](int64_t i, int64_t c) { largest[c] = src[i] > largest[c] ? src[i] : largest[c]; });
  each([&](int64_t i, int64_t c) { total[c] += dst[i] = math::exp(src[i] - largest[c]); });
  if (logarithm) {
    for (int64_t c = 0; c < columns; ++c) factor[c] = math::log(static_cast<T>(total[c]));
    each([&](int64_t i, int64_t c) { dst[i] = src[i] - largest[c] - factor[c]; });
  } else {
    for (int64_t c = 0; c < columns; ++c) factor[c] = 1 / total[c];
    each([&](int64_t i, int64_t c) { dst[i] *= factor[c]; });
  }
}

template <class T>
void softmax(const SoftmaxShape& shape, bool logarithm, const T* src, T* dst) {
  const int64_t length = shape.length, inner = shape.inner, bands = ceil_div(inner, kColumns);
  const int64_t grain = grain_for(2 * length * std::min(inner, kColumns));
  parallel_for(shape.outer * bands, grain, [=](int64_t begin, int64_t end, int) {
    vectorized([=](auto) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = task % bands * kColumns, first = task / bands * length * inner + column;
        if (inner == 1) {
          softmax_row(src + first, dst + first, length, logarithm);
        } else {
          softmax_columns(src + first, dst + first, length, inner, std::min(kColumns, inner - column),
                          logarithm);
        }
      }
    });
  });
}

}  // namespace

HostKernel softmax_forward_kernel(const SoftmaxShape& shape, bool logarithm, DataType type) {
  return with_real_type(type, [&](auto zero) -> HostKernel {
    using T = decltype(zero);
    return [=](KernelArgs args) { softmax(shape, logarithm, args.get<T>(0), args.get<T>(1)); };
  });
}

}  // namespace zdnn
