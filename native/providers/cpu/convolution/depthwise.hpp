// Depthwise convolution where oneDNN would need two reorders. Vectors run along a plane's rows, or else
// across the channels.
#pragma once

#include "ops/window.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Operands: src and dst of these rank-4 layouts, and between them packed f32 weights [channel, tap].
HostKernel depthwise_planes_kernel(const Layout& src, const Layout& dst, const WindowAxis& height,
                                   const WindowAxis& width);
HostKernel depthwise_lanes_kernel(const Layout& src, const Layout& dst, const WindowAxis& height,
                                  const WindowAxis& width);

// Operands: src, diff_dst, and the packed f32 gradient of the weights.
HostKernel depthwise_planes_gradient_kernel(const Layout& src, const Layout& dst, const WindowAxis& height,
                                            const WindowAxis& width);

}  // namespace zdnn
