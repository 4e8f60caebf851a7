// Copies up to two tensors of BITS-bit elements, so that their channels are adjacent and fill whole chunks.
// The channels that it adds are zeros. One launch takes both factors of a product, since small layers pay by
// launch.
#include "providers/gpu/matmul/block_place.h"
#include "providers/gpu/matmul/pack_shape.h"

typedef JOIN(u, BITS) Element;
enum { kWordElements = 32 / BITS, kChunkElements = 4 * kWordElements };

FUNCTION i64 offset_of_line(const Packing* packing, u32 line) {
  i64 offset = 0;
  REPEAT(i, kLineDigits - 1) offset += take_digit(&line, packing->digits[i]) * packing->strides[i];
  return offset + line * packing->strides[kLineDigits - 1];
}

FUNCTION u32x4 chunk_of(const Element* elements) {
  u32x4 chunk = (u32x4)(0);
  REPEAT(i, kChunkElements) chunk[i / kWordElements] |= (u32)elements[i] << i % kWordElements * BITS;
  return chunk;
}

FUNCTION void pack(GLOBAL const Element* from, GLOBAL u32x4* to, const Packing* packing, u32 block) {
  const int chunk_block = take_digit(&block, packing->chunk_blocks), bits = packing->chunk_bits;
  const int chunk = (chunk_block << bits) + (thread_index() & ((1 << bits) - 1));
  const u32 line = (block * (kPackThreads >> bits) + (thread_index() >> bits)) *
                   (packing->moves_squares ? kChunkElements : 1);
  if (chunk >= packing->line_chunks || line >= (u32)packing->lines) return;
  const int channels = packing->channels - chunk * kChunkElements;
  from += offset_of_line(packing, line) + chunk * kChunkElements * packing->channel_stride;
  to += (i64)line * packing->line_chunks + chunk;

  Element elements[kChunkElements];
  if (!packing->moves_squares) {
    REPEAT(i, kChunkElements) elements[i] = i < channels ? from[i * packing->channel_stride] : 0;
    *to = chunk_of(elements);
    return;
  }
  u32x4 square[kChunkElements];
  REPEAT(i, kChunkElements) {
    square[i] = i < channels ? *(GLOBAL const u32x4*)(from + i * packing->channel_stride) : (u32x4)(0);
  }
  REPEAT(j, kChunkElements) {
    REPEAT(i, kChunkElements) elements[i] = square[i][j / kWordElements] >> j % kWordElements * BITS;
    to[(i64)j * packing->line_chunks] = chunk_of(elements);
  }
}

KERNEL(kPackThreads)
(GLOBAL const Element* first_from, GLOBAL u32x4* first_to, Packing first, GLOBAL const Element* second_from,
 GLOBAL u32x4* second_to, Packing second) {
  if (block_x() < first.blocks) {
    pack(first_from, first_to, &first, block_x());
  } else {
    pack(second_from, second_to, &second, block_x() - first.blocks);
  }
}
