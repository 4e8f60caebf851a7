// Ranks the kernels of tiles.inc for a product, and chooses into how many slices each cuts the sum.
#pragma once

#include <optional>
#include <vector>

#include "ops/window.hpp"
#include "providers/gpu/device.hpp"
#include "providers/gpu/matmul/product_shape.h"

namespace zdnn::gpu {

// A product as its kernels see it. Rows and the window are those of one phase.
struct Extents {
  bool sums_positions;
  Window window;
  int64_t batches = 1, phases = 1, images = 1, channel_chunks = 1;
  int64_t rows = 1, columns = 1;
  int64_t sum_length = 1;   // In positions, or else in chunks.
  double mean_share = 1;    // The phases' mean length of sum, as a part of the longest.
  int run_along_width = 1;  // How many neighbouring positions could be stored at once.
};

struct Tiling {
  std::string kernel;
  int threads, shared_bytes;
  int64_t row_tiles, column_tiles;
  int64_t slices = 1, slice_steps = 1;
  int64_t step_length = 1;   // In the unit of Factors::slice_length.
  int64_t step_repeats = 1;  // A patch kernel takes each step for every plane of the window.
  double estimated_ns = 0;
  std::optional<Strips> strips = {};  // For the patch kernels.
};

// One for each kernel that can serve, the fastest first. It depends on nothing but the arguments, so that
// results repeat.
std::vector<Tiling> ranked_tilings(const Profile& profile, DataType type, const Extents& extents);

}  // namespace zdnn::gpu
