// Convolution as a matrix product of patches, in the caller's layouts and types.
#pragma once

#include "plan/kernel.hpp"
#include "providers/cpu/convolution/patches.hpp"

namespace zdnn {

// One side of a product: the patches as [pixel, feature], or transposed.
struct PatchMatrix {
  Patches patches;
  bool transposed = false;

  int64_t rows() const { return transposed ? patches.features() : patches.pixels(); }
  int64_t columns() const { return transposed ? patches.pixels() : patches.features(); }
  bool has_contiguous_rows() const { return patches.has_channels_last() != transposed; }
  PatchMatrix flipped() const { return {patches, !transposed}; }
};

// Into how many parts the threads cut each dimension of c[m, n] = a[m, k] b[k, n].
struct ProductSplit {
  int64_t m = 1, n = 1, k = 1;
};

ProductSplit split_product(int64_t m, int64_t n, int64_t k, bool may_split_k);

// Operands: a, b, c, where c has contiguous rows. With split.k > 1, c is f32 and stands for the first of that
// many partial products, which lie m * n floats apart.
HostKernel patch_product_kernel(const PatchMatrix& a, const PatchMatrix& b, const PatchMatrix& c,
                                ProductSplit split);

}  // namespace zdnn
