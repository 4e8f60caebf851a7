// Vectorised sums, products and maxima of a row, for use inside vectorized().
#pragma once

#include <array>
#include <cstdint>

#include "plan/kernel.hpp"

namespace zdnn {

// Combines `terms(i)`, an array of K values, for every i below `count`. The order depends on `count` alone.
template <class A, size_t K, class Terms, class Combine>
std::array<A, K> fold_row(int64_t count, A identity, const Terms& terms, const Combine& combine) {
  constexpr int kLanes = 128 / sizeof(A), kFewLanes = kLanes / 4;
  A lanes[K][kLanes];
  for (auto& result : lanes) {
    for (A& lane : result) lane = identity;
  }
  int64_t i = 0;
  const auto sweep = [&](int width) {
    for (; i + width <= count; i += width) {
#pragma omp simd
      for (int j = 0; j < width; ++j) {
        const auto absorb = [&](const std::array<A, K>& values) {
          for (size_t k = 0; k < K; ++k) lanes[k][j] = combine(lanes[k][j], values[k]);
        };
        absorb(terms(i + j));
      }
    }
  };
  const auto halve = [&](int width) {
    for (auto& result : lanes) {
#pragma omp simd
      for (int j = 0; j < width; ++j) result[j] = combine(result[j], result[j + width]);
    }
  };
  if (count >= kLanes) {
    sweep(kLanes);
    halve(kLanes / 2);
    halve(kFewLanes);
  }
  sweep(kFewLanes);
  std::array<A, K> results;
  for (size_t k = 0; k < K; ++k) {
    results[k] = lanes[k][0];
    for (int j = 1; j < kFewLanes; ++j) results[k] = combine(results[k], lanes[k][j]);
  }
  for (; i < count; ++i) {
    const std::array<A, K> values = terms(i);
    for (size_t k = 0; k < K; ++k) results[k] = combine(results[k], values[k]);
  }
  return results;
}

// Blocks are summed in A and their sums in double, so that long rows lose no digits.
template <class A, size_t K, class Terms>
std::array<double, K> sum_row(int64_t count, const Terms& terms) {
  constexpr int64_t kBlock = 2048;
  std::array<double, K> totals = {};
  for (int64_t first = 0; first < count; first += kBlock) {
    const auto term = [&](int64_t i) { return terms(first + i); };
    const int64_t size = count - first < kBlock ? count - first : kBlock;
    const std::array<A, K> sums = fold_row<A, K>(size, A(0), term, [](A a, A b) { return a + b; });
    for (size_t k = 0; k < K; ++k) totals[k] += sums[k];
  }
  return totals;
}

// A kernel that calls `body(zero, args)` with a float or a double.
template <class Body>
HostKernel real_kernel(DataType type, Body body) {
  return [=](KernelArgs args) { with_real_type(type, [&](auto zero) { body(zero, args); }); };
}

}  // namespace zdnn
