// The loop nest over several strided tensors of one shape, cut into two-dimensional tiles.
#pragma once

#include <vector>

#include "base/layout.hpp"

namespace zdnn {

// A tile's columns follow the fastest axis of the leading tensor. Its rows follow the fastest axis of a
// tensor that is laid out differently, if there is one, so that both are read in runs.
class Tiling {
 public:
  struct Tile {
    Dims position;  // Counted in tiles along the merged axes.
    int64_t rows, columns;
  };

  // A tile has up to `wanted_size` elements, unless it transposes.
  Tiling(const std::vector<Layout>& tensors, int leader, int64_t wanted_size);

  int64_t tile_count() const { return counts_.product(); }
  int64_t tile_size() const { return steps_[0] * steps_[1]; }
  Tile tile(int64_t number) const;
  void advance(Tile& tile) const;

  // In elements.
  int64_t offset(int tensor, const Tile& tile) const;
  int64_t column_stride(int tensor) const { return strides_[tensor][0]; }
  int64_t row_stride(int tensor) const { return strides_[tensor][1]; }
  // Whether each tile is one run of the tensor's memory.
  bool is_in_order(int tensor) const {
    return column_stride(tensor) == 1 && (steps_[1] == 1 || row_stride(tensor) == steps_[0]);
  }

 private:
  void pad_to_two_axes();
  bool put_transposed_axis_second();
  void measure(Tile& tile) const;

  Dims dims_, steps_, counts_;  // Fastest axis first; at least two.
  std::vector<Dims> strides_;
};

}  // namespace zdnn
