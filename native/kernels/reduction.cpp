#include "kernels/reduction.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

template <class T>
void sum(const ReductionShape& shape, const T* src, double* dst) {
  constexpr int64_t kColumns = 32;
  const int64_t length = shape.length, inner = shape.inner, bands = ceil_div(inner, kColumns);
  const int64_t grain = grain_for(length * std::min(inner, kColumns) / 4);
  parallel_for(shape.outer * bands, grain, [=](int64_t begin, int64_t end, int) {
    vectorized([=](auto) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t outer = task / bands, column = task % bands * kColumns;
        const int64_t columns = std::min(kColumns, inner - column);
        const T* first = src + outer * length * inner + column;
        double sums[kColumns] = {};
        if (inner == 1) {
          double total = 0;
#pragma omp simd reduction(+ : total)
          for (int64_t i = 0; i < length; ++i) total += first[i];
          sums[0] = total;
        } else {
          for (int64_t i = 0; i < length; ++i) {
            for (int64_t c = 0; c < columns; ++c) sums[c] += first[i * inner + c];
          }
        }
        std::copy_n(sums, columns, dst + outer * inner + column);
      }
    });
  });
}

}  // namespace

HostKernel sum_kernel(const ReductionShape& shape, DataType type) {
  return with_real_type(type, [&](auto zero) -> HostKernel {
    return [=](KernelArgs args) { sum(shape, args.get<decltype(zero)>(0), args.get<double>(1)); };
  });
}

}  // namespace zdnn
