#pragma once

#include "providers/cpu/convolution/winograd.hpp"

namespace zdnn {

// A weight's gradient comes from one channel of src, whose zeros TileGuard does not see. If a tap meets only
// a few values there, or none, the rounding errors of their neighbours would swamp its gradient. This finds
// such taps, and replaces their partial sums by the direct result. The operands are
// winograd_weights_kernel's.
void recompute_sparse_taps(const WinogradConv& conv, const Layout& partial_sums, KernelArgs args);

}  // namespace zdnn
