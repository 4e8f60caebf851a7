#include "providers/cpu/sampling/interpolation.hpp"

#include <algorithm>

#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/row_reduction.hpp"

namespace zdnn {
namespace {

template <class T>
void mix(const std::vector<AxisMap::Term>& terms, const T* src, T* __restrict dst, int64_t inner) {
  if (inner == 1) {
    T sum = 0;
    for (const AxisMap::Term& term : terms) sum += static_cast<T>(term.weight) * src[term.source];
    *dst = sum;
    return;
  }
  if (terms.empty()) std::fill_n(dst, inner, T(0));
  for (const AxisMap::Term& term : terms) {
    const T *row = src + term.source * inner, weight = term.weight;
    if (&term == terms.data()) {
      for (int64_t i = 0; i < inner; ++i) dst[i] = weight * row[i];
    } else {
      for (int64_t i = 0; i < inner; ++i) dst[i] += weight * row[i];
    }
  }
}

}  // namespace

HostKernel axis_map_kernel(const AxisMap& map, int64_t outer, int64_t inner, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    const int64_t positions = map.terms.size();
    parallel_for(outer * positions, grain_for(inner + 4), [&](int64_t begin, int64_t end, int) {
      vectorized([&](auto) {
        const T* src = args.get<T>(0) + begin / positions * map.sources * inner;
        for (int64_t row = begin, position = begin % positions; row < end; ++row) {
          mix(map.terms[position], src, args.get<T>(1) + row * inner, inner);
          if (++position == positions) position = 0, src += map.sources * inner;
        }
      });
    });
  });
}

}  // namespace zdnn
