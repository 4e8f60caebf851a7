#pragma once

#include "plan/expr.hpp"

namespace zdnn {

struct Distribution {
  enum Kind { bernoulli, uniform, normal };

  Kind kind = bernoulli;
  double first = 0;   // The probability of a 1, the minimum or the mean.
  double second = 0;  // Nothing, the maximum or the standard deviation.
};

// Each value depends on the seed, the offset and its row-major index alone.
struct RandomTensor {
  Distribution distribution;
  int64_t fixed_seed = 0;  // Used when there is no `seed`.
  Tensor seed, offset;     // Single elements, or empty.
};

// Fills dst, in row-major order, with the values from index `first` on.
struct DrawRandom {
  static constexpr char kName[] = "random tensor";

  RandomTensor random;
  int64_t first;
  Output dst;
};

}  // namespace zdnn
