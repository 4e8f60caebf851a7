// dst = src times a dropout mask; the two may be one tensor. With a `draw`, the mask is drawn, and is stored
// unless `mask` is NULL. Without one, it is read from `mask`. A thread takes the four values of one draw.
#include "providers/gpu/kernel/elements.h"
#include "providers/gpu/random/dropout_draw.h"
#include "providers/gpu/random/shapes.h"

// The 16 lanes of a group put their bits together into the group's two words of the mask.
FUNCTION void store_mask(GLOBAL u32* mask, i64 index, i64 count, const bool* keeps) {
  const int lane = index % kDrawSpacing;
  UNROLL for (int half = 0; half < 2; ++half) {
    u32 word = ((u32)keeps[2 * half] | (u32)keeps[2 * half + 1] << kDrawSpacing) << lane;
    UNROLL for (int other = 1; other < kDrawSpacing; other *= 2) word |= bits_of_lane(word, other);
    if (lane == 0 && index + 32 * half < count) mask[index / 32 + half] = word;
  }
}

KERNEL(kSpreadThreads)(GLOBAL const DropoutDraw* draw, double probability, GLOBAL const void* src,
                       GLOBAL void* dst, GLOBAL u32* mask, DropoutShape shape) {
  RandomStream stream = {0, 0};
  if (draw) stream = draw->stream, probability = draw->probability;
  if (probability == 0 && src == dst && !mask) return;
  const u32 threshold = probability < 1 ? (u32)(probability * 0x1p32) : ~0u;
  const real scale = probability < 1 ? 1 / (1 - probability) : 0;

  // Whole warps go round the loop, so that all their lanes reach the shuffles.
  const i64 skipped = shape.first % kRandomGroup, values_of_warp = kWarp * kValuesOfDraw;
  const i64 warps = (skipped + shape.count + values_of_warp - 1) / values_of_warp;
  FOR_EACH_ITEM(item, warps * kWarp) {
    const u64 number = draw_of_index(shape.first - skipped) + item;
    const i64 index = first_index_of_draw(number) - shape.first;
    u32x4 bits = {0, 0, 0, 0};
    if (draw && threshold > 0) bits = random_draw(stream, number);
    bool keeps[kValuesOfDraw];
    real values[kValuesOfDraw];
    UNROLL for (int i = 0; i < kValuesOfDraw; ++i) {
      const u64 at = index + i * kDrawSpacing;
      const bool is_inside = at < (u64)shape.count;
      keeps[i] = draw ? bits[i] >= threshold : is_inside && mask[at / 32] >> at % 32 & 1;
      values[i] = is_inside ? element(src, shape.type, at) : 0;
    }
    UNROLL for (int i = 0; i < kValuesOfDraw; ++i) {
      const u64 at = index + i * kDrawSpacing;
      // A dropped element is 0, even if it was NaN.
      if (at < (u64)shape.count)
        set_element(dst, shape.type, at, keeps[i] && scale != 0 ? values[i] * scale : 0);
    }
    if (draw && mask) store_mask(mask, index, shape.count, keeps);
  }
}
