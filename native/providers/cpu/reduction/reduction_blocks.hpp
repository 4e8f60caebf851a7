// How threads share a reduction.
#pragma once

#include <algorithm>

#include "base/layout.hpp"
#include "base/simd/vectorize.hpp"
#include "providers/cpu/reduction/reduction.hpp"

namespace zdnn {

// `rows` by `columns` elements from `first` on, and their results from `result` on.
struct ReducedBlock {
  static constexpr int64_t kColumns = 1024;  // At most, so that the running results stay in L1.

  int64_t first, rows, columns, result;
};

// A block as wide rows. Narrow ones, which are contiguous, are laid side by side to fill the vectors.
struct WideRows {
  WideRows(const ReducedBlock& block, int64_t pitch)
      : abreast(pitch < 32 ? std::min(block.rows, 128 / pitch) : 1),
        width(block.columns * abreast),
        step(pitch * abreast),
        count(block.rows / abreast),
        rest(block.rows % abreast * block.columns) {}

  int64_t abreast, width, step, count;
  int64_t rest;  // The width of a last, partial row.
};

template <class Body>
void for_each_block(const ReductionShape& shape, int64_t pieces, Body body) {
  constexpr int64_t kColumns = ReducedBlock::kColumns;
  const int64_t length = shape.length, inner = shape.inner, bands = ceil_div(inner, kColumns);
  const int64_t grain = grain_for(length / pieces * std::min(inner, kColumns) / 2 + 8);
  parallel_for(shape.outer * pieces * bands, grain, [&](int64_t begin, int64_t end, int) {
    vectorized([=](auto) {
      int64_t part = begin / bands, band = begin % bands;
      const auto top = [=](int64_t of) { return pieces == 1 ? of * length : of * length / pieces; };
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = band * kColumns;
        body(ReducedBlock{top(part) * inner + column, top(part + 1) - top(part),
                          std::min(kColumns, inner - column), part * inner + column});
        if (++band == bands) band = 0, ++part;
      }
    });
  });
}

}  // namespace zdnn
