// Counter-based random numbers: Threefry4x32-13 (Salmon et al., "Parallel random numbers: as easy as 1, 2,
// 3"). A value depends on its stream and its index alone, so threads and backward passes can draw any part
// again. Unlike Philox it has no wide products, so compilers vectorise it well.
#pragma once

#include <cstdint>
#include "ops/dropout.hpp"

namespace zdnn {

// The functions below are vectorised and run on the calling thread. They work in aligned groups of this many
// values, and pay for the whole of each group that a range touches.
inline constexpr int64_t kRandomGroup = 64;

// The stream's values from index `first` on.
void random_bits(RandomStream stream, int64_t first, int64_t count, uint32_t* values);

// Dropout keeps an element if its random value is at least `threshold`, and multiplies it by `scale`.
struct DropoutRate {
  explicit DropoutRate(double probability);

  uint32_t threshold;
  double scale;  // 0 when everything is dropped.
};

// What dropout multiplies the elements from index `first` on by: 0, or the rate's scale. T is float or
// double.
template <class T>
void dropout_factors(RandomStream stream, DropoutRate rate, int64_t first, int64_t count, T* factors);

}  // namespace zdnn
