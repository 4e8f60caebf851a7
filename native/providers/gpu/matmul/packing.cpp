#include "providers/gpu/matmul/packing.hpp"

#include "base/merged_axes.hpp"
#include "base/status.hpp"
#include "providers/gpu/matmul/destination.hpp"
#include "providers/gpu/matmul/pack_shape.h"

namespace zdnn::gpu {
namespace {

// Channels last, and the other axes in the factor's own order, so that neighbouring lines stay neighbours.
Layout chunked_layout(const Tensor& factor, DataType type, int64_t channels) {
  const Dims order = factor.without_axis(kLastAxis).layout.order().joined({kLastAxis});
  return Layout::packed(type, factor.dims().with(kLastAxis, channels), order);
}

Packing packing_for(const Tensor& from, const Tensor& to) {
  const int64_t chunk_elements = kChunkBytes / size_of(from.type());
  const MergedAxes lines =
      merge_axes({to.without_axis(kLastAxis).layout, from.without_axis(kLastAxis).layout}, 0);
  const Dims& strides = lines.strides[1];
  ZDNN_ASSERT(lines.dims.size() <= kLineDigits);

  Packing packing{};
  packing.channel_stride = stride_of(from, kLastAxis);
  packing.moves_squares = !lines.dims.empty() && strides[0] == 1 && lines.dims[0] % chunk_elements == 0 &&
                          packing.channel_stride % chunk_elements == 0 && from.offset % kChunkBytes == 0;
  for (int i = 0; i < kLineDigits; ++i) {
    const bool exists = i < lines.dims.size();
    if (i + 1 < kLineDigits) packing.digits[i] = divisor(exists ? lines.dims[i] : 1);
    packing.strides[i] = exists ? strides[i] : 0;
    if (i > 0 && packing.strides[i] % chunk_elements != 0) packing.moves_squares = false;
  }
  packing.lines = narrow(lines.dims.product());
  packing.channels = narrow(from.dims()[kLastAxis]);
  packing.line_chunks = narrow(to.dims()[kLastAxis] / chunk_elements);
  // A thread that reads single elements needs more neighbours along the lines to fill a memory transaction.
  const int most_chunk_bits = packing.moves_squares ? 3 : 2;
  while (packing.chunk_bits < most_chunk_bits && 1 << packing.chunk_bits < packing.line_chunks)
    ++packing.chunk_bits;
  const int64_t across = ceil_div(packing.line_chunks, 1 << packing.chunk_bits);
  const int64_t block_lines =
      (kPackThreads >> packing.chunk_bits) * (packing.moves_squares ? chunk_elements : 1);
  packing.chunk_blocks = divisor(across);
  packing.blocks = narrow(across * ceil_div(packing.lines, block_lines));
  return packing;
}

}  // namespace

Tensor without_repeats(Tensor factor) {
  for (int axis = 0; axis < kLastAxis; ++axis) {
    if (factor.layout.strides[axis] == 0) factor = factor.sliced(axis, 0, 1);
  }
  return factor;
}

bool is_in_chunks(const Tensor& factor, DataType type) {
  const int64_t chunk_elements = kChunkBytes / size_of(type);
  const int64_t span = factor.layout.end_byte() - factor.layout.begin_byte();
  return factor.type() == type && stride_of(factor, kLastAxis) == 1 &&
         factor.dims()[kLastAxis] % chunk_elements == 0 &&
         is_aligned_apart_from(factor, {kLastAxis}, chunk_elements) && span / kChunkBytes <= INT32_MAX;
}

std::array<Tensor, 2> in_chunks(PlanBuilder& builder, std::array<Tensor, 2> factors, DataType type) {
  std::vector<Argument> arguments;
  int64_t blocks = 0;
  for (Tensor& factor : factors) {
    Tensor distinct = without_repeats(factor);
    const int64_t channels = factor.dims()[kLastAxis],
                  padded = round_up(channels, kChunkBytes / size_of(type));
    if (factor.type() != type) distinct = builder.as(distinct, chunked_layout(distinct, type, channels));
    if (!is_in_chunks(distinct, type)) {
      const Tensor copy = builder.temporary(chunked_layout(distinct, type, padded));
      const Packing packing = packing_for(distinct, copy);
      const int64_t alignment = packing.moves_squares ? int64_t{kChunkBytes} : size_of(type);
      arguments.insert(arguments.end(), {aligned(reads(distinct), alignment), writes(copy), fixed(packing)});
      blocks += packing.blocks;
      distinct = copy;
    }
    factor = distinct.broadcast(factor.dims().with(kLastAxis, padded));
  }
  if (blocks == 0) return factors;
  constexpr size_t kArgumentsOfOne = 3;
  if (arguments.size() == kArgumentsOfOne)
    arguments.insert(arguments.end(), {reads({}), reads({}), fixed(Packing{})});
  const Kernel& kernel = Kernel::shipped(size_of(type) == 2 ? "pack_16" : "pack_32");
  launch(builder, "pack", {kernel, {blocks, 1, 1}, kPackThreads}, arguments);
  return factors;
}

}  // namespace zdnn::gpu
