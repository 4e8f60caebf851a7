// Which convolutions oneDNN can compute, and how well. The host's own kernels take the rest.
#pragma once

#include "ops/convolution.hpp"
#include "providers/onednn/engine.hpp"

namespace zdnn {

// oneDNN's CPU kernels for the weights' gradient keep one running float sum over the pixels, which is 1% off
// after a million. So a gradient over more than these is cut into parts.
inline constexpr int64_t kMostPixelsInASum = 1 << 14;

// Whether those parts would be so many that making their steps took too long.
bool has_too_many_short_sums(const Conv& conv);

// Whether floats are too narrow for its sums, or it lies so far in its padding that only the f64 kernels
// suit.
bool needs_double(const Conv& conv);

// oneDNN holds sizes, and byte offsets within an image or the weights, in 32 bits.
bool overflows_onednn(const Conv& conv);

// Whether the host's oneDNN runs it in bf16.
bool has_native_bf16(const PlanBuilder& plan, const Conv& conv);

}  // namespace zdnn
