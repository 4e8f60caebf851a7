// Which convolutions oneDNN can compute, and how well. The host's own kernels take the rest.
#pragma once

#include "ops/convolution.hpp"
#include "providers/onednn/engine.hpp"

namespace zdnn {

// Whether floats are too narrow for its sums, or it lies so far in its padding that only the f64 kernels
// suit.
bool needs_double(const Conv& conv);

// oneDNN holds sizes, and byte offsets within an image or the weights, in 32 bits.
bool overflows_onednn(const Conv& conv);

// oneDNN 3.2's AMX kernels crash or miscount on some dilated windows that reach into the padding, and
// miscount some channel counts when the window's width is a multiple of its stride.
bool trips_amx_kernels(const Conv& conv);

// Whether the host's oneDNN runs it in bf16.
bool has_native_bf16(const OnednnEngine& engine, const Conv& conv);

}  // namespace zdnn
