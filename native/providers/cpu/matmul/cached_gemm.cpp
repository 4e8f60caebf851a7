#include "providers/cpu/matmul/cached_gemm.hpp"

#include "base/simd/vectorize.hpp"

namespace zdnn {
namespace {

struct Product {
  int64_t m, k;
  Matrix<const float> a, b;
  Matrix<float> c;
  bool accumulate;
};

// One block of c, held in registers.
template <class V, int kRows, int kVectors>
void multiply_block(const Product& product, int64_t row, int64_t column) {
  constexpr int kLanes = sizeof(V) / sizeof(float);
  const Matrix<const float> a = product.a.at(row, 0);
  const float* b = product.b.data + column;
  const int64_t b_pitch = product.b.row_stride, c_pitch = product.c.row_stride;
  V sums[kRows][kVectors] = {};
  const float* factors = a.data;
#pragma GCC unroll 2
  for (int64_t left = product.k; left > 0; --left, b += b_pitch, factors += a.column_stride) {
    V terms[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) terms[j] = load_vector<V>(b + j * kLanes);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const float factor = factors[i * a.row_stride];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] += terms[j] * factor;
    }
  }
  float* const c = product.c.data + row * c_pitch + column;
  const bool accumulate = product.accumulate;
#pragma GCC unroll 24
  for (int n = 0; n < kRows * kVectors; ++n) {
    float* const place = c + n / kVectors * c_pitch + n % kVectors * kLanes;
    const V sum = sums[n / kVectors][n % kVectors];
    store_vector(place, accumulate ? load_vector<V>(place) + sum : sum);
  }
}

template <class V, int kVectors>
void multiply_columns(const Product& product, int64_t column) {
  int64_t row = 0;
  for (; row + 6 <= product.m; row += 6) multiply_block<V, 6, kVectors>(product, row, column);
  for (; row + 4 <= product.m; row += 4) multiply_block<V, 4, kVectors>(product, row, column);
  for (; row + 2 <= product.m; row += 2) multiply_block<V, 2, kVectors>(product, row, column);
  if (row < product.m) multiply_block<V, 1, kVectors>(product, row, column);
}

}  // namespace

void panel_product(int64_t m, int64_t n, int64_t k, Matrix<const float> a, Matrix<const float> b,
                   Matrix<float> c, bool accumulate) {
  const Product product{m, k, a, b, c, accumulate};
  const int64_t width = padded_width(n);
  vectorized([&](auto isa) {
    using Isa = decltype(isa);
    using V = Vector<float, Isa::kBytes>;
    constexpr int kLanes = Isa::kBytes / sizeof(float);
    int64_t column = 0;
    if constexpr (Isa::kRegisters == 32) {
      for (; column + 4 * kLanes <= width; column += 4 * kLanes) multiply_columns<V, 4>(product, column);
    }
    for (; column + 2 * kLanes <= width; column += 2 * kLanes) multiply_columns<V, 2>(product, column);
    if constexpr (2 * kLanes > kPanelLanes) {
      if (column < width) multiply_columns<V, 1>(product, column);
    }
  });
}

}  // namespace zdnn
