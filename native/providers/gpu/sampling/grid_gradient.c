// The grid's gradient, a thread to each point. It also gives each point a key, its cell and then its number,
// by which the points are sorted for image_gradient.c.
#include "providers/gpu/sampling/sampler.h"

KERNEL(kSpreadThreads)(GLOBAL const void* grid, GLOBAL const void* image, GLOBAL const void* diff_samples,
                       GLOBAL void* diff_grid, GLOBAL u64* keys, SamplerShape shape) {
  FOR_EACH_ITEM(item, (i64)shape.batch * shape.points) {
    const i64 n = item / shape.points;
    const int number = item % shape.points;
    const Point point = point_of(&shape, grid, n, number);
    keys[item] = cell_of(&shape, point.x, point.y) << 32 | number;
    real along_x = 0, along_y = 0;
    for (int channel = 0; channel < shape.channels; ++channel) {
      real v[4];
      load_corners(v, &shape, image, n, channel, point);
      const real diff = element(diff_samples, shape.type, sample_place(&shape, n, channel, number));
      along_x += diff * ((v[1] - v[0]) * (1 - point.down) + (v[3] - v[2]) * point.down);
      along_y += diff * ((v[2] - v[0]) * (1 - point.right) + (v[3] - v[1]) * point.right);
    }
    set_element(diff_grid, shape.result_type, 2 * item, along_x * ((real)(shape.width - 1) / 2));
    set_element(diff_grid, shape.result_type, 2 * item + 1, along_y * ((real)(shape.height - 1) / 2));
  }
}
