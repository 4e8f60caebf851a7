// Small things that every way of normalising needs.
#pragma once

#include <algorithm>
#include "ops/normalization.hpp"

namespace zdnn {

inline Expr or_else(const Tensor& tensor, double absent) { return tensor ? Expr(tensor) : Expr(absent); }

inline Expr centred(const Tensor& src, const Tensor& mean) { return mean ? src - Expr(mean) : Expr(src); }

// The smallest dimensions that `dims` and all the tensors broadcast to.
inline Dims joint_dims(Dims dims, std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    for (int axis = 0; axis < tensor.rank(); ++axis) dims[axis] = std::max(dims[axis], tensor.dims()[axis]);
  }
  return dims;
}

inline Dims parameter_dims(const Tensor& src, std::initializer_list<Tensor> parameters) {
  return joint_dims(Dims::filled(src.rank(), 1), parameters);
}

inline Tensor destination_of(const std::optional<Output>& output) {
  return output ? output->tensor : Tensor{};
}

// For a tensor that broadcasts to src.
inline Layout layout_beside(const Tensor& src, const Dims& dims) {
  return Layout::packed(scalar_type(src.type()), dims, src.layout.order());
}

inline Dims parameter_dims(const Tensor& src, const Tensor& scale, const NormGradients& gradients) {
  return parameter_dims(src,
                        {scale, destination_of(gradients.diff_scale), destination_of(gradients.diff_shift)});
}

}  // namespace zdnn
