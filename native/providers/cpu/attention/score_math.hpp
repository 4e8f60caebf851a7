#pragma once

#include "base/simd/math.hpp"

namespace zdnn {

// exp(x) for a score less its row's maximum or statistic, in two thirds of math::exp's instructions. It is as
// accurate up to x = 88, and infinite from 88.4 on. `kAtMostZero` spares the upper bound.
template <bool kAtMostZero = false>
float exp_of_score(float x) {
  constexpr float kRounder = 0x1.8p23f + 127;  // Adding it leaves a biased exponent in the low bits.
  x = -88.f > x ? -88.f : x;                   // The exponent is then 0, and so is the result.
  if constexpr (!kAtMostZero) x = 88.7f < x ? 88.7f : x;
  const float shifted = x * 1.44269504f + kRounder, n = shifted - kRounder;
  const float rest = (x - n * 0.693359375f) + n * 2.12194440e-4f;
  // A minimax fit for |rest| <= ln(2) / 2.
  const float power =
      math::polynomial(rest, 1.f, 0.999999707f, 0.499991495f, 0.166676362f, 0.0418979294f, 0.00829031453f);
  return power * math::bit_cast<float>(math::bit_cast<uint32_t>(shifted) << 23);
}

// y[i] = exp(x[i] - shift). The polynomial is one long chain, so four vectors go through it side by side.
template <bool kAtMostZero = false>
void exponentiate_scores(float* y, const float* x, float shift, int64_t count) {
  const int64_t wide = count / 32 * 32;
#pragma omp simd simdlen(32)
  for (int64_t i = 0; i < wide; ++i) y[i] = exp_of_score<kAtMostZero>(x[i] - shift);
#pragma omp simd
  for (int64_t i = wide; i < count; ++i) y[i] = exp_of_score<kAtMostZero>(x[i] - shift);
}

}  // namespace zdnn
