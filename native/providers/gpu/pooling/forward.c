// Each window's maximum, its average, or the tap of its first maximum. A window without a candidate has the
// maximum minus infinity and the tap -1.
#include "providers/gpu/pooling/findings.h"

// How many pixels of a row are loaded before any is used.
enum { kPixelsInFlight = WIDE ? 3 : 1 };

// Visits the window backwards, as `displaces` wants. `mode` is a constant, so each call has its own loop.
FUNCTION Findings scan_window(GLOBAL const Pack* src, PoolShape shape, Place place, int mode) {
  const Span planes = window_within(shape.depth, place.depth, 0, shape.depth.src);
  const Span rows = window_within(shape.height, place.height, 0, shape.height.src);
  const Span columns = window_within(shape.width, place.width, 0, shape.width.src);
  const bool adds = adds_up(mode);
  Findings found = nothing_found(mode);
  real earlier_rows[kBundle] = {0};  // A large window's sum keeps its digits if each row is summed alone.

  NO_UNROLL for (int d = planes.end - 1; d >= planes.begin; --d) {
    NO_UNROLL for (int h = rows.end - 1; h >= rows.begin; --h) {
      const u32 row = src_pixel(shape, d, h, 0);
      const int row_tap =
          tap_number(shape, d - window_start(shape.depth, place.depth),
                     h - window_start(shape.height, place.height), -window_start(shape.width, place.width));
      NO_UNROLL for (int last = columns.end - 1; last >= columns.begin; last -= kPixelsInFlight) {
        Pack packs[kPixelsInFlight][kBundlePacks] = {{0}};
        UNROLL for (int i = 0; i < kPixelsInFlight; ++i) {
          if (last - i < columns.begin) continue;
          load_bundle(packs[i], src + origin_of(shape.src, place), shape.src, place, row + last - i);
        }
        UNROLL for (int i = 0; i < kPixelsInFlight; ++i) {
          if (last - i < columns.begin) continue;
          real values[kBundle];
          widen_bundle(values, packs[i], shape.type);
          FOR_EACH_CHANNEL(c) absorb(&found, c, values[c], row_tap + last - i, mode, shape.propagates_nan);
        }
      }
      if (adds) FOR_EACH_CHANNEL(c) earlier_rows[c] += found.result[c], found.result[c] = 0;
    }
  }
  if (adds) FOR_EACH_CHANNEL(c) found.result[c] = earlier_rows[c];
  return found;
}

KERNEL(kPoolThreads)(GLOBAL const Pack* src, GLOBAL void* dst, PoolShape shape) {
  if (pooling_thread() >= shape.threads) return;
  const Place place = place_of(shape, pooling_thread());
  const u32 pixel = dst_pixel(shape, place.depth, place.height, place.width);
  Findings found;
  if (shape.mode == kPoolTaps) {
    found = scan_window(src, shape, place, kPoolTaps);
    return store_taps(dst, shape, place, pixel, found.tap);
  }
  if (shape.mode == kPoolMaximum) {
    found = scan_window(src, shape, place, kPoolMaximum);
    restore_nans(&found, shape.propagates_nan);
  } else {
    found = scan_window(src, shape, place, kPoolAverageWithPadding);
    const real count = counted_taps(shape.depth, place.depth, shape.mode) *
                       counted_taps(shape.height, place.height, shape.mode) *
                       counted_taps(shape.width, place.width, shape.mode);
    FOR_EACH_CHANNEL(c) found.result[c] /= count;
  }
  store_bundle((GLOBAL Pack*)dst + origin_of(shape.dst, place), shape.dst, place, pixel, found.result,
               shape.type);
}
