#include "providers/cpu/random/random.hpp"

#include <algorithm>

#include "base/simd/vectorize.hpp"

namespace zdnn {
namespace {

constexpr int kLanes = kRandomGroup / 4;

inline void mix(uint32_t& sum, uint32_t& other, int rotation) {
  sum += other;
  other = (other << rotation | other >> (32 - rotation)) ^ sum;
}

// The stream is the key, and a block's number the counter. A block gives four values, which lie kLanes apart.
inline void draw_group(RandomStream stream, uint64_t group, uint32_t (&values)[kRandomGroup]) {
  constexpr int kRotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                    {6, 20},  {17, 11}, {25, 10}, {18, 20}};
  uint32_t key[5] = {uint32_t(stream.seed), uint32_t(stream.seed >> 32), uint32_t(stream.number),
                     uint32_t(stream.number >> 32)};
  key[4] = 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3];
  const uint32_t first_low = group * kLanes, first_high = group * kLanes >> 32;
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) {
    uint32_t a = first_low + lane, b = first_high, c = 0, d = 0;
#pragma GCC unroll 13
    for (int round = 0; round < 13; ++round) {
      if (const int k = round / 4; round % 4 == 0) {
        a += key[k], b += key[k + 1], c += key[(k + 2) % 5], d += key[(k + 3) % 5] + k;
      }
      mix(a, round % 2 ? d : b, kRotations[round % 8][0]);
      mix(c, round % 2 ? b : d, kRotations[round % 8][1]);
    }
    values[lane] = a;
    values[lane + kLanes] = b;
    values[lane + 2 * kLanes] = c;
    values[lane + 3 * kLanes] = d;
  }
}

template <class T, class Convert>
void draw(RandomStream stream, int64_t first, int64_t count, T* results, Convert convert) {
  vectorized([=](auto) {
    for (int64_t done = 0; done < count;) {
      alignas(64) uint32_t values[kRandomGroup];
      draw_group(stream, (first + done) / kRandomGroup, values);
      const int64_t skipped = (first + done) % kRandomGroup;
      const int64_t taken = std::min(kRandomGroup - skipped, count - done);
      for (int64_t i = 0; i < taken; ++i) results[done + i] = convert(values[skipped + i]);
      done += taken;
    }
  });
}

}  // namespace

void random_bits(RandomStream stream, int64_t first, int64_t count, uint32_t* values) {
  draw(stream, first, count, values, [](uint32_t value) { return value; });
}

DropoutRate::DropoutRate(double probability)
    : threshold(static_cast<uint32_t>(std::clamp(probability * 0x1p32, 0.0, 0x1p32 - 1))),
      scale(probability < 1 ? 1 / (1 - probability) : 0) {}

template <class T>
void dropout_factors(RandomStream stream, DropoutRate rate, int64_t first, int64_t count, T* factors) {
  draw(stream, first, count, factors, [threshold = rate.threshold, scale = T(rate.scale)](uint32_t value) {
    return value >= threshold ? scale : T(0);
  });
}

template void dropout_factors(RandomStream, DropoutRate, int64_t, int64_t, float*);
template void dropout_factors(RandomStream, DropoutRate, int64_t, int64_t, double*);

}  // namespace zdnn
