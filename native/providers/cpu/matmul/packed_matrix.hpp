// The right factor of many matrix products, rearranged once, and a way to share such products among threads.
#pragma once

#include "base/function_ref.hpp"
#include "ops/window.hpp"
#include "providers/cpu/matmul/gemm.hpp"

namespace zdnn {

// Whole panels on any instruction set. A range of columns starts at a multiple of this.
inline constexpr int64_t kPackedColumns = 32;

template <class T>
class PackedMatrix {
 public:
  // The elements of storage that a matrix of `depth` rows needs.
  static int64_t capacity(int64_t depth, int64_t columns) {
    return depth * round_up(columns, kPackedColumns);
  }

  PackedMatrix() = default;
  // Packs on all threads. If `few_rows` will meet it at a time and its columns are contiguous, `matrix` is
  // used where it lies instead.
  PackedMatrix(Matrix<const T> matrix, int64_t depth, int64_t columns, T* storage, bool few_rows = false);

  // c[rows, columns] = a[rows, :] matrix[:, columns], added to c if `accumulate`. The rows of c are
  // contiguous, like those of a unless the matrix was packed. Runs on the calling thread.
  void multiply(Range rows, Range columns, Matrix<const T> a, Matrix<T> c, bool accumulate) const;
  // The same for all columns, on all threads.
  void multiply_all(int64_t rows, Matrix<const T> a, Matrix<T> c, bool accumulate) const;

 private:
  // The panels of the slab that starts at `row`, from `column` on.
  T* panels_at(int64_t row, int64_t column) const;

  Matrix<const T> matrix_ = {};
  int64_t depth_ = 0, columns_ = 0;
  int64_t slab_depth_ = 0;  // Slabs of rows are packed apart, so that what meets one stays in L1.
  T* panels_ = nullptr;
};

// Covers [rows, columns] with tiles, on as many threads as products of this `depth` repay. While the size
// stays the same, a thread gets the same columns, and so finds its part of a packed matrix in its cache.
void for_each_tile(int64_t rows, int64_t columns, int64_t depth, FunctionRef<void(Range, Range)> body);

}  // namespace zdnn
