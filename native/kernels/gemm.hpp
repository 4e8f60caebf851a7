// A blocked, vectorised matrix product for float and double. oneDNN has none for double.
#pragma once

#include <cstdint>

namespace zdnn {

// Element (r, c) is data[r * row_stride + c * column_stride].
template <class T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t column_stride = 1;

  Matrix at(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

// c[m, n] = a[m, k] b[k, n], added to c if `accumulate`. Runs on the calling thread.
template <class T>
void gemm(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
          bool accumulate);

// The same on all threads, with the same bits.
template <class T>
void parallel_gemm(int64_t m, int64_t n, int64_t k, Matrix<const T> a, Matrix<const T> b, Matrix<T> c,
                   bool accumulate);

}  // namespace zdnn
