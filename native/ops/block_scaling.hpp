// Block scaling, as in MXFP8 and NVFP4: each block of a tensor has a scale of its own.
#pragma once

#include "ops/narrow_types.hpp"

namespace zdnn {

// `block` has a size for each axis, and the last block along an axis may be short.
Dims block_counts(const Dims& dims, const Dims& block);

// dst = src scale
void dequantize(PlanBuilder& builder, const Dims& block, const Tensor& src, const Tensor& scales,
                const Tensor& dst);

// A tensor, and the narrower type to which its values are rounded, if any.
struct CodedTensor {
  Tensor tensor;
  Coding coding;
};

// A block's scale is its largest magnitude over the largest value of dst's type, rounded up. Then
// dst = src / scale, or 0 where the scale is 0.
void quantize(PlanBuilder& builder, const Dims& block, const Tensor& src, const CodedTensor& scales,
              const CodedTensor& dst);

// The largest finite value of a type that blocks are quantised to; 0 for any other.
double quantized_limit(DataType type, Coding coding);

// The layout F8_128x4 stores matrices [..., row, column] in tiles of 128 by 4, padded to whole tiles. In a
// tile, row r and column c lie at 16 (r % 32) + 4 (r / 32) + c.
inline constexpr int64_t kTileRows = 128, kTileColumns = 4;

// For packed, padded matrices: the same elements in row-major order, with the axes split as the tiles do.
Layout tiled_layout(const Layout& matrices);

}  // namespace zdnn
