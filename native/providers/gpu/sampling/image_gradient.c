// The image's gradient. Points collide anywhere, and adding them with atomics would not repeat. So each pixel
// collects the points of its four cells, in the order of their sorted `keys` (grid_gradient.c).
#include "providers/gpu/sampling/sampler.h"
#include "providers/gpu/sampling/sorted_keys.h"

// Kahan's summation, since any number of points may meet in one pixel. `excess` is what rounding has added.
FUNCTION void add_term(real* sum, real* excess, real term) {
  const real corrected = term - *excess, next = *sum + corrected;
  const bool is_finite = next - next == 0;
  *excess = is_finite ? (next - *sum) - corrected : 0;
  *sum = next;
}

KERNEL(kSpreadThreads)(GLOBAL const void* grid, GLOBAL const u64* keys, GLOBAL const void* diff_samples,
                       GLOBAL void* diff_image, SamplerShape shape) {
  const int groups = channel_groups(&shape), pixels = shape.height * shape.width;
  FOR_EACH_ITEM(item, (i64)shape.batch * groups * pixels) {
    const Share share = share_of(&shape, item, pixels);
    const int y = share.place / shape.width, x = share.place % shape.width;
    GLOBAL const u64* const own_keys = keys + share.n * shape.points;
    real sums[kChannelsOfThread] = {0}, excesses[kChannelsOfThread] = {0};
    NO_UNROLL for (int top = y - 1; top <= y; ++top) {
      const u64 first_key = cell_of(&shape, x - 1, top) << 32, end_key = cell_of(&shape, x + 1, top) << 32;
      for (int i = count_below(own_keys, shape.points, first_key); i < shape.points && own_keys[i] < end_key;
           ++i) {
        const u32 number = own_keys[i];
        const Point point = point_of(&shape, grid, share.n, number);
        const real weight =
            (point.x < x ? point.right : 1 - point.right) * (top < y ? point.down : 1 - point.down);
        UNROLL for (int k = 0; k < kChannelsOfThread; ++k) {
          const i64 channel = share.first_channel + (i64)k * groups;
          if (channel >= shape.channels) continue;
          const i64 place = sample_place(&shape, share.n, channel, number);
          add_term(&sums[k], &excesses[k], weight * element(diff_samples, shape.type, place));
        }
      }
    }
    UNROLL for (int k = 0; k < kChannelsOfThread; ++k) {
      const i64 channel = share.first_channel + (i64)k * groups;
      if (channel < shape.channels)
        set_element(diff_image, shape.result_type, pixel_place(&shape, share.n, channel, y, x), sums[k]);
    }
  }
}
