// The image's values at the grid's points.
#include "providers/gpu/sampling/sampler.h"

KERNEL(kSpreadThreads)(GLOBAL const void* grid, GLOBAL const void* image, GLOBAL void* samples,
                       SamplerShape shape) {
  const int groups = channel_groups(&shape);
  FOR_EACH_ITEM(item, (i64)shape.batch * groups * shape.points) {
    const Share share = share_of(&shape, item, shape.points);
    const Point point = point_of(&shape, grid, share.n, share.place);
    for (i64 channel = share.first_channel; channel < shape.channels; channel += groups) {
      real v[4];
      load_corners(v, &shape, image, share.n, channel, point);
      const real left = 1 - point.right;
      const real top = v[0] * left + v[1] * point.right, bottom = v[2] * left + v[3] * point.right;
      set_element(samples, shape.result_type, sample_place(&shape, share.n, channel, share.place),
                  top * (1 - point.down) + bottom * point.down);
    }
  }
}
