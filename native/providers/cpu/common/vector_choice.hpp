// Comparisons of vectors, for use inside vectorized(). GCC breaks one into scalars unless it stands in a
// function that has the vector's target, so each width has its own. Clang is the other way round: it chooses
// instructions after inlining, and will not inline code that passes a vector to a function with a target.
#pragma once

#include <immintrin.h>

#include "base/simd/vectorize.hpp"

namespace zdnn {

#ifdef __clang__

template <class V>
V if_less(V a, V b, V yes, V no) {
  return a < b ? yes : no;
}
template <class V>
V if_at_most(V a, V b, V yes, V no) {
  return a <= b ? yes : no;
}
template <class V>
V if_equal(V a, V b, V yes, V no) {
  return a == b ? yes : no;
}
// Each gives b if either is NaN.
template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
V smaller(V a, V b) {
  return a < b ? a : b;
}

#else

#define ZDNN_CHOICES(T, bytes, target)                                                                      \
  [[target]] inline Vector<T, bytes> if_less(Vector<T, bytes> a, Vector<T, bytes> b, Vector<T, bytes> yes,  \
                                             Vector<T, bytes> no) {                                         \
    return a < b ? yes : no;                                                                                \
  }                                                                                                         \
  [[target]] inline Vector<T, bytes> if_at_most(Vector<T, bytes> a, Vector<T, bytes> b,                     \
                                                Vector<T, bytes> yes, Vector<T, bytes> no) {                \
    return a <= b ? yes : no;                                                                               \
  }                                                                                                         \
  [[target]] inline Vector<T, bytes> if_equal(Vector<T, bytes> a, Vector<T, bytes> b, Vector<T, bytes> yes, \
                                              Vector<T, bytes> no) {                                        \
    return a == b ? yes : no;                                                                               \
  }
ZDNN_CHOICES(float, 16, )
ZDNN_CHOICES(float, 32, ZDNN_AVX2)
ZDNN_CHOICES(float, 64, ZDNN_AVX512)
#undef ZDNN_CHOICES

// Each gives b if either is NaN. GCC 12 warns about the unmasked AVX-512 forms.
inline Vector<float, 16> larger(Vector<float, 16> a, Vector<float, 16> b) { return _mm_max_ps(a, b); }
inline Vector<float, 16> smaller(Vector<float, 16> a, Vector<float, 16> b) { return _mm_min_ps(a, b); }
[[ZDNN_AVX2]] inline Vector<float, 32> larger(Vector<float, 32> a, Vector<float, 32> b) {
  return _mm256_max_ps(a, b);
}
[[ZDNN_AVX2]] inline Vector<float, 32> smaller(Vector<float, 32> a, Vector<float, 32> b) {
  return _mm256_min_ps(a, b);
}
[[ZDNN_AVX512]] inline Vector<float, 64> larger(Vector<float, 64> a, Vector<float, 64> b) {
  return _mm512_maskz_max_ps(0xffff, a, b);
}
[[ZDNN_AVX512]] inline Vector<float, 64> smaller(Vector<float, 64> a, Vector<float, 64> b) {
  return _mm512_maskz_min_ps(0xffff, a, b);
}

#endif

template <class V>
V if_nan(V probe, V yes, V no) {
  return if_equal(probe, probe, no, yes);
}

}  // namespace zdnn
