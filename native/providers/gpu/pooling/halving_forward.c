// The forward direction of a halving (halving.h). A thread computes one bundle of dst.
#include "providers/gpu/pooling/findings.h"
#include "providers/gpu/pooling/halving.h"

// The part of one row of src that a bundle's windows cover. In a plane that is one pack and the element
// before it.
typedef struct {
  Pack packs[PLANAR ? 1 : kHalvingSlots];
  Element before;
} Strip;

FUNCTION int position_of_slot(PoolAxis axis, int window, int slot) {
  return 2 * window + slot - lead_of(axis);
}

FUNCTION bool has_slot(PoolAxis axis, int window, int slot) {
  if (slot == 0 && first_slot(axis) > 0) return false;
  return (u32)position_of_slot(axis, window, slot) < (u32)axis.src;
}

FUNCTION Strip load_strip(GLOBAL const Pack* src, PoolShape shape, Place place, int row) {
  const bool has_row = has_slot(shape.height, place.height, row);
  const int height = position_of_slot(shape.height, place.height, row);
  Strip strip = {{0}, 0};
  if (PLANAR) {
    GLOBAL const Pack* const pack = src + src_pack(shape, place, height, place.width);
    if (has_row) strip.packs[0] = *pack;
    if (has_row && has_slot(shape.width, column_of_lane(place.width, 0), 0))
      strip.before = ((GLOBAL const Element*)pack)[-1];
    return strip;
  }
  UNROLL for (int column = 0; column < kHalvingSlots; ++column) {
    const u32 index = src_pack(shape, place, height, position_of_slot(shape.width, place.width, column));
    if (has_row && has_slot(shape.width, place.width, column)) strip.packs[PLANAR ? 0 : column] = src[index];
  }
  return strip;
}

FUNCTION void absorb_strip(Findings* found, const Strip* strip, PoolShape shape, Place place, int row,
                           int mode) {
  real values[kPackSize];
  if (PLANAR) widen_pack(values, strip->packs[0], shape.type);
  UNROLL for (int column = kHalvingSlots - 1; column >= 0; --column) {
    const int tap = tap_in_slots(shape, row, column);
    if (PLANAR) {
      if (column == 0 && first_slot(shape.width) > 0) continue;
      FOR_EACH_CHANNEL(lane) {
        const int element = 2 * lane + column - 1;
        if (element < 0 && place.width == 0) continue;
        const real value = element < 0 ? widen_element(strip->before, shape.type) : values[element];
        absorb(found, lane, value, tap, mode, shape.propagates_nan);
      }
    } else if (has_slot(shape.width, place.width, column)) {
      widen_pack(values, strip->packs[PLANAR ? 0 : column], shape.type);
      FOR_EACH_CHANNEL(c) absorb(found, c, values[c], tap, mode, shape.propagates_nan);
    }
  }
}

// Visits the windows backwards, as `displaces` wants. `mode` is a constant.
FUNCTION Findings scan_strips(const Strip* strips, PoolShape shape, Place place, int mode) {
  Findings found = nothing_found(mode);
  UNROLL for (int row = kHalvingSlots - 1; row >= 0; --row) {
    if (has_slot(shape.height, place.height, row))
      absorb_strip(&found, strips + row, shape, place, row, mode);
  }
  return found;
}

FUNCTION void halve(GLOBAL const Pack* src, GLOBAL void* dst, PoolShape shape, Place place) {
  Strip strips[kHalvingSlots];
  UNROLL for (int row = 0; row < kHalvingSlots; ++row) strips[row] = load_strip(src, shape, place, row);
  const u32 bundle = pooling_thread();
  Findings found;
  if (shape.mode == kPoolTaps) {
    found = scan_strips(strips, shape, place, kPoolTaps);
    return store_byte_taps(dst, bundle, found.tap);
  }
  if (shape.mode == kPoolMaximum) {
    found = scan_strips(strips, shape, place, kPoolMaximum);
    restore_nans(&found, shape.propagates_nan);
  } else {
    found = scan_strips(strips, shape, place, kPoolAverageWithPadding);
    const real rows = counted_taps(shape.height, place.height, shape.mode);
    FOR_EACH_CHANNEL(c) {
      found.result[c] /= rows * counted_taps(shape.width, column_of_lane(place.width, c), shape.mode);
    }
  }
  u32 words[kBundle];
  FOR_EACH_CHANNEL(c) words[c] = bits_of(found.result[c]);
  if (ELEMENT_BITS == 16) narrow_pairs(words, found.result, kBundle, shape.type);
  store_words((GLOBAL u32*)dst + (u64)bundle * kBundleWords, words, kBundleWords);
}

KERNEL(kPoolThreads)(GLOBAL const Pack* src, GLOBAL void* dst, PoolShape shape) {
  if (pooling_thread() < shape.threads) halve(src, dst, shape, place_of(shape, pooling_thread()));
}
