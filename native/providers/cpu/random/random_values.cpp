#include "providers/cpu/random/random_values.hpp"

#include <algorithm>

#include "base/simd/math.hpp"
#include "base/simd/vectorize.hpp"
#include "providers/cpu/random/random.hpp"

namespace zdnn {
namespace {

constexpr int64_t kBatch = 4 * kRandomGroup;

uint64_t integer_in(const KernelTensor& tensor, KernelArgs args, int64_t otherwise) {
  if (!tensor) return otherwise;
  return tensor.layout.type == DataType::s64 ? *args.get<int64_t>(tensor.operand)
                                             : static_cast<int64_t>(tensor.value_at(args, 0));
}

// In [0, 1).
float fraction(uint32_t bits) { return static_cast<int32_t>(bits >> 8) * 0x1p-24f; }

}  // namespace

void RandomValues::draw(KernelArgs args, int64_t first, int64_t count, float* values) const {
  const RandomStream stream{integer_in(seed, args, fixed_seed), integer_in(offset, args, 0)};
  // cudnn-frontend works out 1 - p in double for a forward graph and in float for a backward one. The masks
  // must agree, so the probability counts as a float.
  const float a = distribution.first, b = distribution.second;
  const int64_t draws = distribution.kind == Distribution::normal ? 2 : 1;
  uint32_t bits[2 * kBatch];
  for (int64_t done = 0; done < count; done += kBatch) {
    const int64_t n = std::min(kBatch, count - done);
    float* const y = values + done;
    random_bits(stream, (first + done) * draws, n * draws, bits);
    if (distribution.kind == Distribution::normal) {
      for (int64_t i = 0; i < n; ++i) {  // Box and Muller's transform.
        const float radius = std::sqrt(-2 * math::log(1 - fraction(bits[2 * i])));
        y[i] = a + b * radius * std::cos(float(2 * M_PI) * fraction(bits[2 * i + 1]));
      }
    } else if (distribution.kind == Distribution::uniform) {
      for (int64_t i = 0; i < n; ++i) y[i] = std::min<float>(b, a + (double{b} - a) * fraction(bits[i]));
    } else {
      vectorized([&bits, y, n, a](auto) {
        for (int64_t i = 0; i < n; ++i) y[i] = fraction(bits[i]) < a ? 1.f : 0.f;
      });
    }
  }
}

}  // namespace zdnn
