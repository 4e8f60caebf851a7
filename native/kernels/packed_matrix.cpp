#include "kernels/packed_matrix.hpp"

#include "kernels/block.hpp"
#include "kernels/thread_scratch.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

constexpr int64_t kHeight = 96;  // Of a tile.

template <class T, int kBytes>
T sum_of_lanes(Vector<T, kBytes> vector) {
  if constexpr (kBytes == 2 * sizeof(T)) {
    return vector[0] + vector[1];
  } else {
    Vector<T, kBytes / 2> halves[2];
    std::memcpy(halves, &vector, kBytes);
    return sum_of_lanes<T, kBytes / 2>(halves[0] + halves[1]);
  }
}

// kRows rows of a against up to four contiguous columns of b.
template <class T, int kBytes, int kRows>
void dot_block(int64_t columns, int64_t depth, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
               bool accumulate) {
  using V = Vector<T, kBytes>;
  constexpr int kLanes = kBytes / sizeof(T);
  const T* terms[4];
  for (int j = 0; j < 4; ++j) terms[j] = b.at(0, std::min<int64_t>(j, columns - 1)).data;
  const int64_t whole = depth / kLanes * kLanes;
  V sums[kRows][4] = {};
  for (int64_t p = 0; p < whole; p += kLanes) {
#pragma GCC unroll 8
    for (int n = 0; n < 4 * kRows; ++n) {
      sums[n % kRows][n / kRows] +=
          load_vector<V>(a.data + n % kRows * a.row_stride + p) * load_vector<V>(terms[n / kRows] + p);
    }
  }
#pragma GCC unroll 8
  for (int n = 0; n < 4 * kRows; ++n) {
    const int i = n / 4, j = n % 4;
    if (j >= columns) continue;
    T sum = sum_of_lanes<T, kBytes>(sums[i][j]);
    for (int p = 0; p < depth % kLanes; ++p)
      sum += a.data[i * a.row_stride + whole + p] * terms[j][whole + p];
    T& element = c.data[i * c.row_stride + j];
    element = accumulate ? element + sum : sum;
  }
}

template <class T>
void multiply_by_dots(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
                      bool accumulate) {
  vectorized([=](auto isa) {
    constexpr int kBytes = decltype(isa)::kBytes;
    for (int64_t j = 0; j < n; j += 4) {
      int64_t i = 0;
      for (; i + 2 <= m; i += 2)
        dot_block<T, kBytes, 2>(n - j, k, a.at(i, 0), b.at(0, j), c.at(i, j), accumulate);
      if (i < m) dot_block<T, kBytes, 1>(n - j, k, a.at(i, 0), b.at(0, j), c.at(i, j), accumulate);
    }
  });
}

// Takes as many panels at a time as stay in L2.
template <class T>
void multiply_cached(int64_t m, int64_t n, int64_t k, Matrix<const T> a, const T* panels, Matrix<T> c,
                     bool accumulate) {
  constexpr int64_t kCachedBytes = 1 << 17;
  const int64_t width = round_up(ceil_div(kCachedBytes / sizeof(T), k), kPackedColumns);
  for (int64_t j = 0; j < n; j += width)
    multiply_panels(m, std::min(width, n - j), k, a, panels + j * k, c.at(0, j), accumulate);
}

}  // namespace

template <class T>
PackedMatrix<T>::PackedMatrix(Matrix<const T> matrix, int64_t depth, int64_t columns, T* storage,
                              bool few_rows)
    : matrix_(matrix), depth_(depth) {
  if (few_rows && matrix.row_stride == 1) return;
  panels_ = storage;
  parallel_for(ceil_div(columns, kPackedColumns), grain_for(depth * kPackedColumns),
               [&](int64_t begin, int64_t end, int) {
                 const int64_t first = begin * kPackedColumns, last = std::min(columns, end * kPackedColumns);
                 pack_panels(depth, last - first, matrix.at(0, first), storage + first * depth);
               });
}

template <class T>
void PackedMatrix<T>::multiply(Range rows, Range columns, Matrix<const T> a, Matrix<T> c,
                               bool accumulate) const {
  if (rows.size() == 0) return;
  a = a.at(rows.begin, 0);
  c = c.at(rows.begin, columns.begin);
  const int64_t m = rows.size(), n = columns.size();
  if (panels_) return multiply_cached(m, n, depth_, a, panels_ + columns.begin * depth_, c, accumulate);
  multiply_by_dots(m, n, depth_, a, matrix_.at(0, columns.begin), c, accumulate);
}

template <class T>
void add_transposed_product(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b,
                            Matrix<T> c, T* storage) {
  constexpr int64_t kDepth = 256, kPitch = kDepth + 16;
  const auto panels = [=](int64_t p) { return storage + PackedMatrix<T>::capacity(p, n); };
  parallel_for(ceil_div(k, kDepth), grain_for(kDepth * n), [&](int64_t begin, int64_t end, int) {
    for (int64_t p = begin * kDepth; p < end * kDepth; p += kDepth)
      pack_panels(std::min(kDepth, k - p), n, b.at(p, 0), panels(p));
  });
  for_each_tile(m, n, k, [&](Range rows, Range columns) {
    const ThreadScratch<T> band(kHeight * kPitch);
    for (int64_t p = 0; p < k; p += kDepth) {
      const int64_t depth = std::min(kDepth, k - p);
      read_block({kTypeOf<T>, const_cast<T*>(a.at(p, rows.begin).data), rows.size(), depth, 1, a.row_stride},
                 band.data(), kPitch);
      multiply_cached(rows.size(), columns.size(), depth, {band.data(), kPitch},
                      panels(p) + columns.begin * depth, c.at(rows.begin, columns.begin), true);
    }
  });
}

template void add_transposed_product(int64_t, int64_t, int64_t, Matrix<const float>, Matrix<const float>,
                                     Matrix<float>, float*);
template void add_transposed_product(int64_t, int64_t, int64_t, Matrix<const double>, Matrix<const double>,
                                     Matrix<double>, double*);
template class PackedMatrix<float>;
template class PackedMatrix<double>;

void for_each_tile(int64_t rows, int64_t columns, int64_t depth, FunctionRef<void(Range, Range)> body) {
  if (rows <= 0) return;
  const int64_t down = ceil_div(rows, kHeight), across = ceil_div(columns, kPackedColumns);
  const int64_t height = std::min(rows, round_up(ceil_div(rows, down), 6));
  const int64_t cost =
      (height + 2) * kPackedColumns * depth / 16;  // Loading the matrix costs about two rows.
  parallel_for(down * across, grain_for(cost), [&](int64_t begin, int64_t end, int) {
    for (int64_t band = begin / across; band * across < end; ++band) {
      const int64_t first = std::max<int64_t>(begin - band * across, 0), last = end - band * across;
      body({band * height, std::min(rows, (band + 1) * height)},
           {first * kPackedColumns, std::min(columns, last * kPackedColumns)});
    }
  });
}

}  // namespace zdnn
