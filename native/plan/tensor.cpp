#include "plan/tensor.hpp"

#include <utility>

#include "base/status.hpp"

namespace zdnn {

bool Tensor::same_view(const Tensor& other) const {
  return buffer == other.buffer && offset == other.offset && layout.matches(other.layout);
}

Tensor Tensor::permuted(const Dims& order) const {
  ZDNN_ASSERT(order.size() == rank());
  Tensor view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.layout.dims[axis] = layout.dims[order[axis]];
    view.layout.strides[axis] = layout.strides[order[axis]];
  }
  return view;
}

Tensor Tensor::transposed(int axis, int other_axis) const {
  return permuted(Dims::iota(rank()).with(axis, other_axis).with(other_axis, axis));
}

Tensor Tensor::sliced(int axis, int64_t first, int64_t count, int64_t step) const {
  const int64_t last = first + (count - 1) * step;
  ZDNN_ASSERT(count > 0 && first >= 0 && last >= 0 && first < dims()[axis] && last < dims()[axis]);
  const int64_t stride = layout.strides[axis];
  return reinterpreted({type(), dims().with(axis, count), layout.strides.with(axis, stride * step)},
                       first * stride * size_of(type()));
}

Tensor Tensor::broadcast(const Dims& new_dims) const {
  ZDNN_ASSERT(broadcasts_to(dims(), new_dims));
  Layout wide{type(), new_dims, layout.strides};
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims()[axis] == 1) wide.strides[axis] = 0;
  }
  return reinterpreted(wide);
}

Tensor Tensor::split(int axis, int64_t outer) const {
  ZDNN_ASSERT(dims()[axis] % outer == 0);
  const int64_t inner = dims()[axis] / outer;
  return reinterpreted({type(), dims().with(axis, inner).inserted(axis, outer),
                        layout.strides.inserted(axis, layout.strides[axis] * inner)});
}

Tensor Tensor::with_unit_axis(int axis) const {
  return reinterpreted({type(), dims().inserted(axis, 1), layout.strides.inserted(axis, 1)});
}

Tensor Tensor::without_axis(int axis) const {
  return reinterpreted({type(), dims().erased(axis), layout.strides.erased(axis)});
}

std::optional<Tensor> Tensor::reshaped(const Dims& new_dims) const {
  ZDNN_ASSERT(new_dims.product() == layout.count());
  Layout shaped{type(), new_dims, new_dims};
  // From the fastest axis up, each new dimension is cut from a run of evenly spaced elements.
  int64_t run = 1, stride = 1;
  int old_axis = rank() - 1;
  for (int axis = new_dims.size() - 1; axis >= 0; --axis) {
    for (; run % new_dims[axis] != 0; --old_axis) {
      if (dims()[old_axis] == 1) continue;
      if (run == 1) stride = layout.strides[old_axis];
      if (layout.strides[old_axis] != stride * run) return std::nullopt;
      run *= dims()[old_axis];
    }
    shaped.strides[axis] = stride;
    stride *= new_dims[axis];
    run /= new_dims[axis];
  }
  return reinterpreted(shaped);
}

Tensor Tensor::reinterpreted(const Layout& new_layout, int64_t byte_offset) const {
  return {buffer, offset + byte_offset, new_layout};
}

}  // namespace zdnn
