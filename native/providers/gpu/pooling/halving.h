// What the two directions of a halving share. A halving is the usual pooling: two axes, strides of 2, and
// windows of 2 or 3 taps. Its loops have fixed lengths, so a thread has all its loads in flight at once.
//
// Along each axis a window has three slots, of which a window of two taps lacks the first. Tensors are
// counted in packs of src and in bundles of dst, which 32 bits can do.
#pragma once

#include "providers/gpu/pooling/bundles.h"

enum { kBundleWords = kBundle * ELEMENT_BITS / 32 };

#if ELEMENT_BITS == 16
typedef u16 Element;
#else
typedef u32 Element;
#endif

FUNCTION int first_slot(PoolAxis axis) { return kHalvingSlots - axis.taps; }

// How far the first window's slot 0 lies before src: 0 or 1, and always 1 along the width of a plane.
FUNCTION int lead_of(PoolAxis axis) { return axis.pad + first_slot(axis); }

FUNCTION int tap_in_slots(PoolShape shape, int row, int column) {
  return tap_number(shape, 0, row - first_slot(shape.height), column - first_slot(shape.width));
}

// The position in dst of a bundle's lane, for the bundle in this column.
FUNCTION int column_of_lane(int column, int lane) { return PLANAR ? column * kBundle + lane : column; }

FUNCTION u32 index_in(PoolShape shape, Place place, int height, int width, int row, int column) {
  if (PLANAR) return (place.outer * height + row) * shape.width.written.value + column;
  return ((place.outer * height + row) * width + column) * shape.inner.value + place.inner;
}

FUNCTION u32 src_pack(PoolShape shape, Place place, int row, int column) {
  return index_in(shape, place, shape.height.src, shape.width.src, row, column);
}

FUNCTION u32 dst_bundle(PoolShape shape, Place place, int row, int column) {
  return index_in(shape, place, shape.height.dst, shape.width.dst, row, column);
}

FUNCTION real widen_element(Element element, int type) {
  return ELEMENT_BITS == 16 ? widen_half(element, type) : float_of(element);
}
