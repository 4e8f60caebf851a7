// Bilinear sampling of an image [N, C, H, W] at the points of a packed grid [N, points, 2] of (x, y) pairs.
// -1 and 1 are the centres of the first and last pixels, and the image is 0 outside. Samples are
// [N, C, points]. All three are of one real type, and image and samples, of any strides, each span less than
// 2^31 elements.
#pragma once

#include "base/layout.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Operands: grid, image, samples.
HostKernel sample_kernel(const Layout& image, const Layout& samples);
// Operands: grid, the image's gradient (added to), the samples' gradient. The order of the sums is fixed.
// The image's gradient may be f64 while the rest is f32.
HostKernel image_gradient_kernel(const Layout& image, const Layout& samples);
// Operands: grid, image, the samples' gradient, the grid's gradient.
HostKernel grid_gradient_kernel(const Layout& image, const Layout& samples);

}  // namespace zdnn
