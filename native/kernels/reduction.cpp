#include "kernels/reduction.hpp"

#include <algorithm>
#include <type_traits>

#include "base/layout.hpp"
#include "kernels/fold.hpp"
#include "kernels/math.hpp"
#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

constexpr int64_t kColumns = 1024;  // Of one task, whose running results stay in L1.
constexpr int64_t kNarrow = 64;     // Shorter rows are laid side by side to fill the vectors.

// `rows` by `columns` elements from `first` on, and their results from `result` on.
struct Block {
  int64_t first, rows, columns, result;
};

void for_each_block(const ReductionShape& shape, int64_t pieces, FunctionRef<void(const Block&)> body) {
  const auto [outer, length, inner] = shape;
  const int64_t bands = ceil_div(inner, kColumns), tasks = outer * pieces * bands;
  const int64_t grain = grain_for(length / pieces * std::min(inner, kColumns) / 2);
  parallel_for(tasks, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t band = task % bands, part = task / bands, piece = part % pieces;
      const int64_t top = shape.length * piece / pieces, column = band * kColumns;
      body({(part / pieces * shape.length + top) * shape.inner + column,
            shape.length * (piece + 1) / pieces - top, std::min(kColumns, shape.inner - column),
            part * shape.inner + column});
    }
  });
}

// What to fold: `terms(i, centre)` gives the K terms of src's element i.
template <class A, size_t K, class Terms, class Combine>
struct Fold {
  A identity;
  Terms terms;
  Combine combine;
  std::array<A*, K> results;

  template <class T>
  void rows(int64_t begin, int64_t end, const ReductionShape& shape, int64_t pieces, const T* centres) const {
    for (int64_t row = begin; row < end; ++row) {
      int64_t first = row * shape.length, count = shape.length;
      if (pieces > 1) {
        first = row * shape.length / pieces;
        count = (row + 1) * shape.length / pieces - first;
      }
      const A centre = centres ? centres[row] : 0;
      const auto term = [&](int64_t i) { return terms(first + i, centre); };
      const std::array<A, K> totals = fold_row<A, K>(count, identity, term, combine);
      for (size_t k = 0; k < K; ++k) results[k][row] = totals[k];
    }
  }

  template <class T>
  void columns(const Block& block, int64_t pitch, const T* centres) const {
    const int64_t abreast = pitch < kNarrow ? std::min(block.rows, 2 * kNarrow / pitch) : 1;
    const int64_t width = block.columns * abreast, step = pitch * abreast;
    A totals[K][kColumns], centre[kColumns];
    for (auto& total : totals) std::fill_n(total, width, identity);
    std::fill_n(centre, width, A(0));
    for (int64_t copy = 0; centres && copy < abreast; ++copy)
      std::copy_n(centres + block.result, block.columns, centre + copy * block.columns);

    const auto absorb = [&](int64_t first, int64_t count, int rows) {
#pragma GCC ivdep
      for (int64_t c = 0; c < count; ++c) {
        std::array<A, K> sums = terms(first + c, centre[c]);
        for (int row = 1; row < rows; ++row) {
          const std::array<A, K> next = terms(first + row * step + c, centre[c]);
          for (size_t k = 0; k < K; ++k) sums[k] = combine(sums[k], next[k]);
        }
        for (size_t k = 0; k < K; ++k) totals[k][c] = combine(totals[k][c], sums[k]);
      }
    };
    int64_t row = 0;
    for (; row + 4 * abreast <= block.rows; row += 4 * abreast) absorb(block.first + row * pitch, width, 4);
    for (; row < block.rows; row += abreast)
      absorb(block.first + row * pitch, std::min(abreast, block.rows - row) * block.columns, 1);

    for (size_t k = 0; k < K; ++k) {
      for (int64_t c = width - block.columns - 1; c >= 0; --c)
        totals[k][c] = combine(totals[k][c], totals[k][c + block.columns]);
      std::copy_n(totals[k], block.columns, results[k] + block.result);
    }
  }
};

// `centres` is laid out like a result; NULL stands for zeros.
template <class T, class A, size_t K, class Terms, class Combine>
void fold(const ReductionShape& shape, const T* centres, A identity, Terms terms, Combine combine,
          std::array<A*, K> results) {
  const Fold<A, K, Terms, Combine> work{identity, terms, combine, results};
  const int64_t pieces = shape.pieces();
  if (shape.inner > 1) {
    return for_each_block(shape, pieces, [&](const Block& block) {
      vectorized([&](auto) { decltype(work)(work).columns(block, shape.inner, centres); });
    });
  }
  parallel_for(shape.outer * pieces, grain_for(shape.length / pieces / 2 + 8),
               [&](int64_t begin, int64_t end, int) {
                 vectorized([&](auto) { decltype(work)(work).rows(begin, end, shape, pieces, centres); });
               });
}

constexpr auto add = [](double a, double b) { return a + b; };

// Clears or flips a number's sign without a branch, so that several reductions share one loop.
template <class T>
class SignChange {
 public:
  SignChange(bool clear, bool flip) : kept_(clear ? ~kSign : ~Bits(0)), flipped_(flip ? kSign : 0) {}
  T operator()(T x) const { return math::bit_cast<T>((math::bit_cast<Bits>(x) & kept_) ^ flipped_); }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr Bits kSign = Bits(1) << (8 * sizeof(T) - 1);
  Bits kept_, flipped_;
};

template <class T>
void sum(const ReductionShape& shape, Summand summand, const T* src, double* dst) {
  const SignChange<T> change(summand == Summand::magnitude, false);
  const auto value = [=](int64_t i, double) { return std::array<double, 1>{change(src[i])}; };
  const auto square = [=](int64_t i, double) { return std::array{double{src[i]} * src[i]}; };
  if (summand == Summand::square) return fold<T>(shape, nullptr, 0.0, square, add, std::array{dst});
  fold<T>(shape, nullptr, 0.0, value, add, std::array{dst});
}

template <class T>
void product(const ReductionShape& shape, bool skip_zeros, const T* src, double* dst) {
  const T skipped = skip_zeros ? 0 : 1;
  const auto factor = [=](int64_t i, double) {
    return std::array<double, 1>{src[i] == skipped ? 1 : src[i]};
  };
  fold<T>(shape, nullptr, 1.0, factor, [](double a, double b) { return a * b; }, std::array{dst});
}

template <class T>
void moments(const ReductionShape& shape, KernelArgs args) {
  const auto terms = [src = args.get<T>(0)](int64_t i, double centre) {
    const double deviation = src[i] - centre;
    return std::array{deviation, deviation * deviation};
  };
  fold(shape, args.get<T>(1), 0.0, terms, add, std::array{args.get<double>(2), args.get<double>(3)});
}

template <class T>
void weighted_moments(const ReductionShape& shape, KernelArgs args) {
  const auto terms = [src = args.get<T>(0), weights = args.get<T>(2)](int64_t i, double centre) {
    return std::array<double, 2>{weights[i], weights[i] * (src[i] - centre)};
  };
  fold(shape, args.get<T>(1), 0.0, terms, add, std::array{args.get<double>(3), args.get<double>(4)});
}

// The least number is the greatest with the signs flipped.
template <class T>
void extremes(const ReductionShape& shape, Extreme extreme, bool propagate_nan, const T* src, T* dst) {
  const SignChange<T> change(extreme == Extreme::greatest_magnitude, extreme == Extreme::least);
  const T lowest = extreme == Extreme::greatest_magnitude ? 0 : -math::kInfinity<T>;
  const auto key = [=](int64_t i, T) { return std::array{change(src[i])}; };
  const auto greater = [](T a, T b) { return b > a ? b : a; };
  const auto number = [=](int64_t i, T) { return std::array{greater(lowest, change(src[i]))}; };
  if (propagate_nan) {
    fold<T>(shape, nullptr, lowest, key, [](T a, T b) { return math::max_or_nan(a, b); }, std::array{dst});
  } else {
    fold<T>(shape, nullptr, lowest, number, greater, std::array{dst});
  }
  const int64_t flipped = extreme == Extreme::least ? shape.outer * shape.pieces() * shape.inner : 0;
  for (int64_t i = 0; i < flipped; ++i) dst[i] = -dst[i];
}

template <class T>
void positions(const ReductionShape& shape, Extreme extreme, const T* src, const T* best, int32_t* dst) {
  const SignChange<T> change(extreme == Extreme::greatest_magnitude, false);
  const auto same = [=](T x, T wanted) { return (change(x) == wanted) | ((x != x) & (wanted != wanted)); };
  for_each_block(shape, 1, [&](const Block& block) {
    vectorized([=, pitch = shape.inner](auto) {
      const T *first = src + block.first, *wanted = best + block.result;
      int32_t* __restrict found = dst + block.result;
      const int32_t rows = block.rows, columns = block.columns;
      if (pitch == 1) {
        int32_t least = rows;
        for (int32_t row = 0; row < rows; ++row)
          least = std::min(least, same(first[row], *wanted) ? row : rows);
        *found = least == rows ? 0 : least;
        return;
      }
      std::fill_n(found, columns, 0);
      for (int32_t row = rows - 1; row >= 0; --row) {
        for (int32_t c = 0; c < columns; ++c) {
          const int32_t later = found[c];
          found[c] = same(first[row * pitch + c], wanted[c]) ? row : later;
        }
      }
    });
  });
}

}  // namespace

int64_t ReductionShape::pieces() const {
  constexpr int64_t kEnoughTasks = 64, kShortestPiece = 64, kSmallestPiece = 1 << 15;
  const int64_t wanted = kEnoughTasks / (outer * ceil_div(inner, kColumns));
  const int64_t possible =
      std::min(length / kShortestPiece, length * std::min(inner, kColumns) / kSmallestPiece);
  return std::max<int64_t>(1, std::min(wanted, possible));
}

HostKernel sum_kernel(const ReductionShape& shape, Summand summand, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    sum(shape, summand, args.get<decltype(zero)>(0), args.get<double>(1));
  });
}

HostKernel product_kernel(const ReductionShape& shape, bool skip_zeros, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    product(shape, skip_zeros, args.get<decltype(zero)>(0), args.get<double>(1));
  });
}

HostKernel moments_kernel(const ReductionShape& shape, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) { moments<decltype(zero)>(shape, args); });
}

HostKernel weighted_moments_kernel(const ReductionShape& shape, DataType type) {
  return real_kernel(type,
                     [=](auto zero, KernelArgs args) { weighted_moments<decltype(zero)>(shape, args); });
}

HostKernel extreme_kernel(const ReductionShape& shape, Extreme extreme, bool propagate_nan, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    extremes(shape, extreme, propagate_nan, args.get<T>(0), args.get<T>(1));
  });
}

HostKernel position_kernel(const ReductionShape& shape, Extreme extreme, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    positions(shape, extreme, args.get<T>(0), args.get<T>(1), args.get<int32_t>(2));
  });
}

}  // namespace zdnn
