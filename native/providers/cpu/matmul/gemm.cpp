#include "providers/cpu/matmul/gemm.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/block_copy.hpp"
#include "providers/cpu/common/lookahead.hpp"
#include "providers/cpu/common/thread_scratch.hpp"

namespace zdnn {
namespace {

constexpr int kMostRows = 6;  // With two vectors each, twelve sums stay in registers.
template <class T>
constexpr int kLine = 64 / sizeof(T);

template <class T>
[[gnu::noinline]] void write_edge(Matrix<T> sums, int64_t rows, int64_t columns, Matrix<T> c,
                                  bool accumulate) {
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      T& element = *c.at(i, j).data;
      element = accumulate ? element + *sums.at(i, j).data : *sums.at(i, j).data;
    }
  }
}

// kRows rows of c against one panel, of which kVectors vectors are used.
template <class V, int kRows, int kVectors, class T>
void multiply_tile(int64_t depth, Matrix<const T> a, const T* panel, int64_t columns, Matrix<T> c,
                   bool accumulate, bool fetches_next, Lookahead* ahead) {
  constexpr int kLanes = sizeof(V) / sizeof(T);
  V sums[kRows][kVectors] = {};
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) __builtin_prefetch(c.data + i * c.row_stride + 2 * kLanes - 1, 1);
  const auto step = [&] {
    V terms[kVectors];
    for (int j = 0; j < kVectors; ++j) terms[j] = load_vector<V>(panel + j * kLanes);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const T factor = a.data[i * a.row_stride];
      for (int j = 0; j < kVectors; ++j) sums[i][j] += terms[j] * factor;
    }
    panel += 2 * kLanes;
    a.data += a.column_stride;
  };
  // Rows of a are too short for the hardware's prefetcher, so the next strip's are asked for line by line.
  for (; (fetches_next || ahead) && depth >= kLine<T>; depth -= kLine<T>) {
    if (ahead) ahead->fetch_share();
#pragma GCC unroll 6
    for (int i = 0; fetches_next && i < kRows; ++i)
      __builtin_prefetch(a.data + (kRows + i) * a.row_stride, 0, 2);
#pragma GCC unroll 4
    for (int i = 0; i < kLine<T>; ++i) step();
  }
#pragma GCC unroll 4
  for (; depth > 0; --depth) step();
  const bool whole = columns >= kVectors * kLanes && c.column_stride == 1;
  T edge[kRows][kVectors * kLanes];
  const Matrix<T> target = whole ? c : Matrix<T>{edge[0], kVectors * kLanes};
#pragma GCC unroll 12
  for (int n = 0; n < kRows * kVectors; ++n) {
    T* const place = target.data + n / kVectors * target.row_stride + n % kVectors * kLanes;
    const V sum = sums[n / kVectors][n % kVectors];
    store_vector(place, whole && accumulate ? load_vector<V>(place) + sum : sum);
  }
  if (!whole)
    write_edge<T>({edge[0], kVectors * kLanes}, kRows, std::min<int64_t>(columns, kVectors * kLanes), c,
                  accumulate);
}

// `m` is a multiple of kRows.
template <class T, int kRows>
void multiply_strips(int64_t m, int64_t n, int64_t k, const Matrix<const T>& a, const T* panels,
                     const Matrix<T>& c, bool accumulate, Lookahead* ahead) {
  vectorized([=](auto isa) {
    using V = Vector<T, decltype(isa)::kBytes>;
    constexpr int kLanes = sizeof(V) / sizeof(T);
    for (int64_t i = 0; i < m; i += kRows) {
      for (int64_t j = 0; j < n; j += 2 * kLanes) {
        const bool fetches_next = j == 0 && a.column_stride == 1;
        if (n - j > kLanes) {
          multiply_tile<V, kRows, 2>(k, a.at(i, 0), panels + j * k, n - j, c.at(i, j), accumulate,
                                     fetches_next, ahead);
        } else {
          multiply_tile<V, kRows, 1>(k, a.at(i, 0), panels + j * k, n - j, c.at(i, j), accumulate,
                                     fetches_next, ahead);
        }
      }
    }
  });
}

}  // namespace

template <class T>
int64_t panel_width() {
  return vectorized([](auto isa) -> int64_t { return 2 * isa.kBytes / sizeof(T); });
}

template <class T>
void pack_panels(int64_t k, int64_t n, Matrix<const T> b, T* panels) {
  const int64_t width = panel_width<T>();
  // Contiguous rows are read from end to end, which the prefetcher follows.
  const int64_t by_rows = b.column_stride == 1 ? n / width * width : 0;
  vectorized([=](auto isa) {
    constexpr int64_t kWidth = 2 * isa.kBytes / sizeof(T), kBand = 4;
    using V = Vector<T, decltype(isa)::kBytes>;
    for (int64_t band = 0; band < k && by_rows > 0; band += kBand) {
      for (int64_t j = 0; j < by_rows; j += kWidth) {
        for (int64_t p = band; p < std::min(k, band + kBand); ++p) {
          const T* from = b.data + p * b.row_stride + j;
          T* to = panels + j * k + p * kWidth;
          store_vector(to, load_vector<V>(from));
          store_vector(to + kWidth / 2, load_vector<V>(from + kWidth / 2));
        }
      }
    }
  });
  for (int64_t j = by_rows; j < n; j += width) {
    const int64_t columns = std::min(width, n - j);
    if (columns < width) fill_block<T>(0, 1, k * width, panels + j * k, 0);
    read_block({kTypeOf<T>, const_cast<T*>(b.at(0, j).data), k, columns, b.row_stride, b.column_stride},
               panels + j * k, width);
  }
}

int64_t lookahead_shares(int64_t m, int64_t n, int64_t k) {
  return ceil_div(m, kMostRows) * ceil_div(n, panel_width<float>()) * ceil_div(k, kLine<float>);
}

template <class T>
void multiply_panels(int64_t m, int64_t n, int64_t k, Matrix<const T> a, const T* panels, Matrix<T> c,
                     bool accumulate, Lookahead* ahead) {
  constexpr decltype(&multiply_strips<T, 1>) kStrips[] = {multiply_strips<T, 1>, multiply_strips<T, 2>,
                                                          multiply_strips<T, 3>, multiply_strips<T, 4>,
                                                          multiply_strips<T, 5>, multiply_strips<T, 6>};
  // Fewer than four rows cannot keep the multipliers busy, so some strips are one row shorter instead.
  const int64_t strips = ceil_div(m, kMostRows);
  int64_t rows = kMostRows;
  while (rows > 1 && strips * (rows - 1) >= m) --rows;
  const int64_t in_full_strips = (m - strips * (rows - 1)) * rows;
  kStrips[rows - 1](in_full_strips, n, k, a, panels, c, accumulate, ahead);
  if (in_full_strips < m)
    kStrips[rows - 2](m - in_full_strips, n, k, a.at(in_full_strips, 0), panels, c.at(in_full_strips, 0),
                      accumulate, ahead);
}

template <class T>
void gemm(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
          bool accumulate) {
  constexpr int64_t kDepth = 256, kWidth = 512 / sizeof(T);
  const ThreadScratch<T> panels(std::min(k, kDepth) * round_up(std::min(n, kWidth), panel_width<T>()));
  for (int64_t j = 0; j < n; j += kWidth) {
    for (int64_t p = 0; p < k || p == 0; p += kDepth) {
      const int64_t depth = std::min(kDepth, k - p), columns = std::min(kWidth, n - j);
      pack_panels(depth, columns, b.at(p, j), panels.data());
      multiply_panels(m, columns, depth, a.at(0, p), panels.data(), c.at(0, j), accumulate || p > 0);
    }
  }
}

template <class T>
void parallel_gemm(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
                   bool accumulate) {
  constexpr int64_t kHeight = 192, kWidth = 64;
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

#define ZDNN_INSTANTIATE(T)                                                                            \
  template int64_t panel_width<T>();                                                                   \
  template void pack_panels(int64_t, int64_t, Matrix<const T>, T*);                                    \
  template void multiply_panels(int64_t, int64_t, int64_t, Matrix<const T>, const T*, Matrix<T>, bool, \
                                Lookahead*);                                                           \
  template void gemm(int64_t, int64_t, int64_t, Matrix<const T>, Matrix<const T>, Matrix<T>, bool);    \
  template void parallel_gemm(int64_t, int64_t, int64_t, Matrix<const T>, Matrix<const T>, Matrix<T>, bool);
ZDNN_INSTANTIATE(float)
ZDNN_INSTANTIATE(double)

}  // namespace zdnn
