// The backward direction of a halving (halving.h). For each lane of its bundle, a thread computes a cell of
// 2 x 2 elements of diff_src. Along each axis these are slots 1 and 2 of one window, and the second is also
// slot 0 of the next.
#include "providers/gpu/pooling/halving.h"

// A bundle of diff_dst and of its taps, as loaded. In a plane, `after` is the element that follows it.
typedef struct {
  u32 words[kBundleWords], taps[kTapWords];
  Element after;
  u8 tap_after;
} Gradients;

typedef real Cells[2][2][kBundle];

// Window `step` of the two over a cell.
FUNCTION int window_over(PoolAxis axis, int cell, int step) { return cell + step + lead_of(axis) - 1; }

FUNCTION bool has_window(PoolAxis axis, int cell, int step) {
  if (step == 1 && first_slot(axis) > 0) return false;
  return (u32)window_over(axis, cell, step) < (u32)axis.dst;
}

// Whether the thread needs the bundle of these steps. A plane's has no second column.
FUNCTION bool has_bundle(PoolShape shape, Place place, int down, int across) {
  return has_window(shape.height, place.height, down) &&
         (PLANAR || has_window(shape.width, place.width, across));
}

// What does not exist is 0.
FUNCTION Gradients load_gradients(GLOBAL const void* taps, GLOBAL const Pack* diff_dst, PoolShape shape,
                                  Place place, int down, int across) {
  Gradients loaded = {{0}, {0}, 0, 0};
  const int column = PLANAR ? place.width : window_over(shape.width, place.width, across);
  const i64 bundle = dst_bundle(shape, place, window_over(shape.height, place.height, down), column);
  GLOBAL const Element* const elements = (GLOBAL const Element*)diff_dst + bundle * kBundle;
  const bool exists = has_bundle(shape, place, down, across);
  const bool has_after = PLANAR && exists && has_window(shape.width, column_of_lane(column, kBundle - 1), 1);
  if (exists) load_words(loaded.words, elements, kBundleWords);
  if (has_after) loaded.after = elements[kBundle];
  if (!taps) return loaded;
  if (exists) load_byte_taps(loaded.taps, taps, bundle);
  if (has_after) loaded.tap_after = ((GLOBAL const u8*)taps)[(bundle + 1) * kBundle];
  return loaded;
}

// One over the number of taps that an average counts along the axis.
FUNCTION real share_along(PoolAxis axis, int window, int mode) {
  const int taps = counted_taps(axis, window, mode);
  return taps == 3 ? 1.0f / 3 : taps == 2 ? 0.5f : 1;
}

// Adds what the windows of these steps give to the cells. `by_taps` is a constant.
FUNCTION void spread(Cells cells, const Gradients* loaded, PoolShape shape, Place place, int down, int across,
                     bool by_taps) {
  real gradients[kBundle + 1];
  if (ELEMENT_BITS == 16) widen_pairs(gradients, loaded->words, kBundle, shape.type);
  if (ELEMENT_BITS == 32) FOR_EACH_CHANNEL(c) gradients[c] = float_of(loaded->words[c % kBundleWords]);
  gradients[kBundle] = widen_element(loaded->after, shape.type);
  const real row_share = share_along(shape.height, window_over(shape.height, place.height, down), shape.mode);
  FOR_EACH_CHANNEL(c) {
    const int lane = PLANAR ? c + across : c;
    const int window =
        PLANAR ? column_of_lane(place.width, lane) : window_over(shape.width, place.width, across);
    const real share = row_share * share_along(shape.width, window, shape.mode);
    const int chosen = lane == kBundle ? loaded->tap_after : byte_of(loaded->taps, lane);
    UNROLL for (int y = down; y < 2; ++y) {
      UNROLL for (int x = across; x < 2; ++x) {
        if (!by_taps) {
          cells[y][x][c] = fused(gradients[lane], share, cells[y][x][c]);
        } else if (chosen == tap_in_slots(shape, y + 1 - 2 * down, x + 1 - 2 * across)) {
          cells[y][x][c] += gradients[lane];
        }
      }
    }
  }
}

FUNCTION void spread_all(Cells cells, Gradients loaded[2][2], PoolShape shape, Place place, bool by_taps) {
  UNROLL for (int down = 0; down < 2; ++down) {
    UNROLL for (int across = 0; across < 2; ++across) {
      if (has_bundle(shape, place, down, across) && (across == 0 || first_slot(shape.width) == 0))
        spread(cells, &loaded[down][PLANAR ? 0 : across], shape, place, down, across, by_taps);
    }
  }
}

FUNCTION void store_cells(GLOBAL Pack* diff_src, Cells cells, PoolShape shape, Place place) {
  UNROLL for (int y = 0; y < 2; ++y) {
    const int row = 2 * place.height + y + lead_of(shape.height) - 1;
    if ((u32)row >= (u32)shape.height.src) continue;
    if (PLANAR) {
      real values[kPackSize];
      UNROLL for (int i = 0; i < kPackSize; ++i) values[i] = cells[y][i % 2][i / 2];
      diff_src[src_pack(shape, place, row, place.width)] = narrow_pack(values, shape.type);
      continue;
    }
    UNROLL for (int x = 0; x < 2; ++x) {
      const int column = 2 * place.width + x + lead_of(shape.width) - 1;
      if ((u32)column < (u32)shape.width.src)
        diff_src[src_pack(shape, place, row, column)] = narrow_pack(cells[y][x], shape.type);
    }
  }
}

FUNCTION void undo_halving(GLOBAL const void* taps, GLOBAL const Pack* diff_dst, GLOBAL Pack* diff_src,
                           PoolShape shape, Place place) {
  Gradients loaded[2][2];
  UNROLL for (int down = 0; down < 2; ++down) {
    UNROLL for (int across = 0; across < (PLANAR ? 1 : 2); ++across) {
      loaded[down][across] = load_gradients(taps, diff_dst, shape, place, down, across);
    }
  }
  Cells cells = {{{0}}};
  if (taps) {
    spread_all(cells, loaded, shape, place, true);
  } else {
    spread_all(cells, loaded, shape, place, false);
  }
  store_cells(diff_src, cells, shape, place);
}

KERNEL(kPoolThreads)(GLOBAL const void* taps, GLOBAL const Pack* diff_dst, GLOBAL Pack* diff_src,
                     PoolShape shape) {
  if (pooling_thread() < shape.threads)
    undo_halving(taps, diff_dst, diff_src, shape, place_of(shape, pooling_thread()));
}
