#include "providers/cpu/normalization/row_norm.hpp"

#include <cmath>

#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/lane_reduction.hpp"
#include "providers/cpu/common/row_reduction.hpp"

namespace zdnn {
namespace {

template <class T>
struct RowStatistics {
  T mean, inverse_deviation;
};

template <class T>
RowStatistics<T> measure(const T* x, int64_t length, bool centred, double epsilon) {
  const T centre = centred ? (x[0] + x[length / 2] + x[length - 1]) / 3 : 0;  // A first guess.
  const auto [sum, squares] = moments_about(x, length, centre);
  const double share = 1.0 / length;
  const double offset = centred ? sum * share : 0, variance = squares * share - offset * offset;
  return {static_cast<T>(centre + offset),
          1 / std::sqrt(static_cast<T>((variance < 0 ? 0 : variance) + epsilon))};
}

template <class T>
void forward(const RowNormShape& shape, bool centred, KernelArgs args) {
  parallel_for(shape.batches * shape.rows, grain_for(shape.length + 32),
               [=](int64_t begin, int64_t end, int) {
                 vectorized([=](auto) {
                   const int64_t length = shape.length;
                   for (int64_t row = begin; row < end; ++row) {
                     const int64_t parameters = row / shape.rows * length;
                     const T *x = args.get<T>(0) + row * length, *scale = args.get<T>(1) + parameters;
                     const T* shift = args.get<T>(2) + parameters;
                     T* y = args.get<T>(4) + row * length;
                     const RowStatistics<T> statistics = measure(x, length, centred, *args.get<T>(3));
                     const T mean = args.get<T>(5)[row] = statistics.mean;
                     const T inverse = args.get<T>(6)[row] = statistics.inverse_deviation;
#pragma GCC ivdep
                     for (int64_t i = 0; i < length; ++i)
                       y[i] = (x[i] - mean) * inverse * scale[i] + shift[i];
                   }
                 });
               });
}

template <class T>
void backward_row(KernelArgs args, int64_t row, int64_t length, bool centred, const T* scale, T* diff_scale,
                  T* diff_shift) {
  const T *x = args.get<T>(0) + row * length, *dy = args.get<T>(1) + row * length;
  const T mean = args.get<T>(3)[row], inverse = args.get<T>(4)[row];
  const std::array<double, 2> sums = sum_lanes<T, 2>(length, [=](auto at) {
    const auto scaled = at(dy) * at(scale);
    return std::array{scaled, scaled * (at(x) - mean)};
  });
  const T offset = centred ? sums[0] / length : 0, slope = sums[1] * inverse / length;
  T* dx = args.get<T>(5) + row * length;
#pragma GCC ivdep
  for (int64_t i = 0; i < length; ++i) {
    const T gradient = dy[i], normal = (x[i] - mean) * inverse;
    diff_scale[i] += gradient * normal;
    diff_shift[i] += gradient;
    dx[i] = (gradient * scale[i] - offset - normal * slope) * inverse;
  }
}

template <class T>
void backward(const RowNormShape& shape, bool centred, KernelArgs args) {
  const int64_t pieces = shape.pieces(), length = shape.length;
  const int64_t grain = grain_for(shape.rows / pieces * (length + 32));
  parallel_for(shape.batches * pieces, grain, [=](int64_t begin, int64_t end, int) {
    vectorized([=](auto) {
      for (int64_t task = begin; task < end; ++task) {
        T *diff_scale = args.get<T>(6) + task * length, *diff_shift = args.get<T>(7) + task * length;
        std::fill_n(diff_scale, length, T(0));
        std::fill_n(diff_shift, length, T(0));
        const T* scale = args.get<T>(2) + task / pieces * length;
        for (int64_t row = task * shape.rows / pieces, last = (task + 1) * shape.rows / pieces; row < last;
             ++row)
          backward_row(args, row, length, centred, scale, diff_scale, diff_shift);
      }
    });
  });
}

}  // namespace

HostKernel row_norm_forward_kernel(const RowNormShape& shape, bool centred, DataType type) {
  return real_kernel(type,
                     [=](auto zero, KernelArgs args) { forward<decltype(zero)>(shape, centred, args); });
}

HostKernel row_norm_backward_kernel(const RowNormShape& shape, bool centred, DataType type) {
  return real_kernel(type,
                     [=](auto zero, KernelArgs args) { backward<decltype(zero)>(shape, centred, args); });
}

}  // namespace zdnn
