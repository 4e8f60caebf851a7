#include "providers/cpu/elementwise/tiling.hpp"

#include <algorithm>

namespace zdnn {

Tiling::Tiling(const std::vector<Layout>& tensors, int leader, int64_t wanted_size)
    : strides_(tensors.size()) {
  merge_axes(tensors, leader);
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

void Tiling::merge_axes(const std::vector<Layout>& tensors, int leader) {
  const Dims& dims = tensors[leader].dims;
  const Dims order = tensors[leader].order();
  for (int i = order.size() - 1; i >= 0; --i) {
    const int64_t axis = order[i];
    if (dims[axis] == 1) continue;
    bool continues = !dims_.empty();
    for (size_t t = 0; continues && t < tensors.size(); ++t) {
      continues = tensors[t].strides[axis] == strides_[t].back() * dims_.back();
    }
    if (continues) {
      dims_[dims_.size() - 1] *= dims[axis];
      continue;
    }
    dims_.push_back(dims[axis]);
    for (size_t t = 0; t < tensors.size(); ++t) strides_[t].push_back(tensors[t].strides[axis]);
  }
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
