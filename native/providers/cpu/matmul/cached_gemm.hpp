// Matrix products on operands that are already in cache and padded, so that nothing is packed or masked.
#pragma once

#include "base/layout.hpp"
#include "providers/cpu/matmul/gemm.hpp"

namespace zdnn {

inline constexpr int64_t kPanelLanes = 16;  // The widest vector of floats.

inline int64_t padded_width(int64_t columns) { return round_up(columns, kPanelLanes); }
// An odd number of cache lines, so that a column of a panel spreads over the cache's sets.
inline int64_t panel_pitch(int64_t columns) { return padded_width(columns) | kPanelLanes; }

// c[m, n] = a[m, k] b[k, n], added to c if `accumulate`. The rows of b and c are contiguous, and are read and
// written up to padded_width(n). Runs on the calling thread.
void panel_product(int64_t m, int64_t n, int64_t k, Matrix<const float> a, Matrix<const float> b,
                   Matrix<float> c, bool accumulate);

}  // namespace zdnn
