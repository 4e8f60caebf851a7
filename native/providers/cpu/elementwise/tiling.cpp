#include "providers/cpu/elementwise/tiling.hpp"

#include <algorithm>

#include "base/merged_axes.hpp"

namespace zdnn {

Tiling::Tiling(const std::vector<Layout>& tensors, int leader, int64_t wanted_size) {
  MergedAxes merged = merge_axes(tensors, leader);
  dims_ = merged.dims;
  strides_ = std::move(merged.strides);
  pad_to_two_axes();
  // A transposing tile is larger, so that the runs on both sides are long enough to prefetch.
  const bool transposes = put_transposed_axis_second();
  const int64_t size = transposes ? 8192 : wanted_size,
                widest = transposes ? size / std::min<int64_t>(dims_[1], 128) : size;
  steps_ = Dims::filled(dims_.size(), 1);
  steps_[0] = std::min(dims_[0], widest);
  steps_[1] = std::min(dims_[1], size / steps_[0]);
  if (steps_[1] < dims_[1] && steps_[1] > 16) steps_[1] -= steps_[1] % 16;
  for (int axis = 0; axis < dims_.size(); ++axis) counts_.push_back(ceil_div(dims_[axis], steps_[axis]));
}

void Tiling::pad_to_two_axes() {
  while (dims_.size() < 2) {
    for (Dims& strides : strides_) strides.push_back(dims_.empty());
    dims_.push_back(1);
  }
}

bool Tiling::put_transposed_axis_second() {
  for (const Dims& candidate : strides_) {
    if (candidate[0] == 0 || candidate[0] == 1) continue;
    const int axis = std::find(candidate.begin(), candidate.end(), 1) - candidate.begin();
    if (axis == candidate.size()) continue;
    std::swap(dims_[1], dims_[axis]);
    for (Dims& strides : strides_) std::swap(strides[1], strides[axis]);
    return true;
  }
  return false;
}

Tiling::Tile Tiling::tile(int64_t number) const {
  Tile tile{};
  for (int64_t count : counts_) {
    tile.position.push_back(number % count);
    number /= count;
  }
  measure(tile);
  return tile;
}

void Tiling::advance(Tile& tile) const {
  for (int axis = 0; axis < counts_.size() && ++tile.position[axis] == counts_[axis]; ++axis) {
    tile.position[axis] = 0;
  }
  measure(tile);
}

void Tiling::measure(Tile& tile) const {
  tile.columns = std::min(steps_[0], dims_[0] - tile.position[0] * steps_[0]);
  tile.rows = std::min(steps_[1], dims_[1] - tile.position[1] * steps_[1]);
}

int64_t Tiling::offset(int tensor, const Tile& tile) const {
  int64_t offset = 0;
  for (int axis = 0; axis < dims_.size(); ++axis) {
    offset += tile.position[axis] * steps_[axis] * strides_[tensor][axis];
  }
  return offset;
}

}  // namespace zdnn
