// Each element of the result collects its sources in the order of their sorted keys (find_runs.c), since
// adding them with atomics would not repeat. With BY_WARP, several lanes share an element. Totals are kept in
// double, so that a row with very many sources loses nothing.
#include "providers/gpu/indexed/shapes.h"
#include "providers/gpu/kernel/doubles.h"
#include "providers/gpu/kernel/elements.h"

enum { kLanes = BY_WARP ? kShuffleLanes : 1 };

FUNCTION PassedDouble joined(PassedDouble total, PassedDouble value, const ScatterShape* shape) {
  if (shape->kind == kScatterSum) return double_sum(total, value);
  const bool is_better = shape->kind == kScatterMaximum ? is_less(total, value) : is_less(value, total);
  return is_better || is_nan_double(shape->keeps_nan ? value : total) ? value : total;
}

FUNCTION PassedDouble total_of_lane(PassedDouble total, int mask) {
  const u64 bits = bits_of_double(total);
  return double_of_bits((u64)bits_of_lane(bits >> 32, mask) << 32 | bits_of_lane(bits, mask));
}

KERNEL(kSpreadThreads)(GLOBAL const real* src, GLOBAL const u64* keys, GLOBAL const int* starts,
                       GLOBAL real* dst, ScatterShape shape) {
  const int lane = thread_index() & (kLanes - 1);
  FOR_EACH_ITEM_OF_LANES(item, shape.rows * shape.width, kLanes) {
    const i64 row = item / shape.width;
    GLOBAL const real* const column = src + (item - row * shape.width);
    GLOBAL const u64* const own_keys = keys + starts[row];
    const int count = starts[row + 1] - starts[row];
    PassedDouble total = double_of_real(lane < count ? column[(u32)own_keys[lane] * shape.width] : 0);
    for (i64 i = lane + kLanes; i < count; i += kLanes)
      total = joined(total, double_of_real(column[(u32)own_keys[i] * shape.width]), &shape);
    NO_UNROLL for (int mask = 1; mask < kLanes; mask *= 2) {
      const PassedDouble other = total_of_lane(total, mask);
      if ((lane ^ mask) < count) total = joined(total, other, &shape);
    }
    if (lane == 0) dst[item] = real_of_double(total);
  }
}
