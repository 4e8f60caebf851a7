#include "kernels/gemm.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

constexpr int kRows = 6;          // Of the register block.
constexpr int64_t kDepth = 256;   // Of a packed panel of b, which stays in L1.
constexpr int64_t kHeight = 192;  // Of the block of a that each panel passes over, which stays in L2.

template <class T, class Isa>
struct Block {
  using V = Vector<T, Isa::kBytes>;
  static constexpr int kLanes = Isa::kBytes / sizeof(T), kVectors = 2, kColumns = kLanes * kVectors;

  static void pack(Matrix<const T> b, int64_t depth, int64_t columns, T* panel) {
    for (int64_t p = 0; p < depth; ++p, panel += kColumns) {
      const T* row = b.at(p, 0).data;
      if (columns == kColumns && b.column_stride == 1) {
        for (int j = 0; j < kColumns; j += kLanes) store_vector(panel + j, load_vector<V>(row + j));
      } else {
        for (int j = 0; j < kColumns; ++j) panel[j] = j < columns ? row[j * b.column_stride] : 0;
      }
    }
  }

  static void multiply(Matrix<const T> a, int64_t rows, const T* panel, int64_t depth, int64_t columns,
                       Matrix<T> c, bool accumulate) {
    const T* a_rows[kRows];  // Rows past the end repeat the last one.
    for (int i = 0; i < kRows; ++i) a_rows[i] = a.at(std::min<int64_t>(i, rows - 1), 0).data;
    V sums[kRows][kVectors] = {};
    for (int64_t p = 0; p < depth; ++p, panel += kColumns) {
      const V left = load_vector<V>(panel), right = load_vector<V>(panel + kLanes);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const T factor = a_rows[i][p * a.column_stride];
        sums[i][0] += left * factor;
        sums[i][1] += right * factor;
      }
    }
    T block[kRows][kColumns];
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      store_vector(block[i], sums[i][0]);
      store_vector(block[i] + kLanes, sums[i][1]);
    }
    for (int64_t i = 0; i < rows; ++i) write_row(block[i], columns, c.at(i, 0), accumulate);
  }

  static void write_row(const T* sums, int64_t columns, Matrix<T> c, bool accumulate) {
    if (columns == kColumns && c.column_stride == 1) {
      for (int j = 0; j < kColumns; j += kLanes) {
        const V sum = load_vector<V>(sums + j);
        store_vector(c.data + j, accumulate ? load_vector<V>(c.data + j) + sum : sum);
      }
    } else {
      for (int64_t j = 0; j < columns; ++j) {
        T& element = *c.at(0, j).data;
        element = accumulate ? element + sums[j] : sums[j];
      }
    }
  }
};

}  // namespace

template <class T>
void gemm(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
          bool accumulate) {
  vectorized([=](auto isa) {
    using B = Block<T, decltype(isa)>;
    alignas(64) T panel[kDepth * B::kColumns];
    for (int64_t top = 0; top < m; top += kHeight) {
      for (int64_t p = 0; p < k || p == 0; p += kDepth) {
        const int64_t depth = std::min(kDepth, k - p);
        for (int64_t j = 0; j < n; j += B::kColumns) {
          const int64_t columns = std::min<int64_t>(B::kColumns, n - j);
          B::pack(b.at(p, j), depth, columns, panel);
          for (int64_t i = top; i < std::min(m, top + kHeight); i += kRows) {
            B::multiply(a.at(i, p), std::min<int64_t>(kRows, m - i), panel, depth, columns, c.at(i, j),
                        accumulate || p > 0);
          }
        }
      }
    }
  });
}

template <class T>
void parallel_gemm(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
                   bool accumulate) {
  constexpr int64_t kWidth = 64;
  const int64_t across = ceil_div(n, kWidth);
  const int64_t grain = grain_for(std::min(m, kHeight) * std::min(n, kWidth) * k / 8);
  parallel_for(ceil_div(m, kHeight) * across, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t i = block / across * kHeight, j = block % across * kWidth;
      gemm(std::min(kHeight, m - i), std::min(kWidth, n - j), k, a.at(i, 0), b.at(0, j), c.at(i, j),
           accumulate);
    }
  });
}

template void gemm(int64_t, int64_t, int64_t, Matrix<const float>, Matrix<const float>, Matrix<float>, bool);
template void gemm(int64_t, int64_t, int64_t, Matrix<const double>, Matrix<const double>, Matrix<double>,
                   bool);
template void parallel_gemm(int64_t, int64_t, int64_t, Matrix<const float>, Matrix<const float>,
                            Matrix<float>, bool);
template void parallel_gemm(int64_t, int64_t, int64_t, Matrix<const double>, Matrix<const double>,
                            Matrix<double>, bool);

}  // namespace zdnn
