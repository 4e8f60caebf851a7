#pragma once

#include <optional>

#include "base/layout.hpp"

namespace zdnn {

inline Layout bytes_layout(int64_t count) { return Layout::packed(DataType::u8, {count}); }

// A view of one of a plan's buffers. Making a view costs nothing at run time.
struct Tensor {
  int buffer = -1;
  int64_t offset = 0;  // Of the first element, in bytes.
  Layout layout;

  explicit operator bool() const { return buffer >= 0; }
  DataType type() const { return layout.type; }
  const Dims& dims() const { return layout.dims; }
  int rank() const { return layout.rank(); }
  bool same_view(const Tensor& other) const;

  // Axis i of the result is axis order[i] of this.
  Tensor permuted(const Dims& order) const;
  Tensor transposed(int axis, int other_axis) const;
  // `count` indices along `axis`, starting at `first`.
  Tensor sliced(int axis, int64_t first, int64_t count, int64_t step = 1) const;
  Tensor flipped(int axis) const { return sliced(axis, dims()[axis] - 1, dims()[axis], -1); }
  // Repeats the dimensions of size 1.
  Tensor broadcast(const Dims& new_dims) const;
  // Splits `axis` into (outer, the rest).
  Tensor split(int axis, int64_t outer) const;
  Tensor with_unit_axis(int axis) const;
  Tensor without_axis(int axis) const;  // Keeps index 0 of it.
  // The same elements in row-major order under other dimensions, if strides can express that.
  std::optional<Tensor> reshaped(const Dims& new_dims) const;
  // The bytes from `byte_offset` on, under another layout.
  Tensor reinterpreted(const Layout& new_layout, int64_t byte_offset = 0) const;
};

}  // namespace zdnn
