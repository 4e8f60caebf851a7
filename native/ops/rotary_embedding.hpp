// Rotary position embedding (RoPE) of [batch, head, token, feature].
#pragma once

#include "plan/tensor.hpp"

namespace zdnn {

class PlanBuilder;

struct Rotation {
  int64_t
      width;  // The last `width` features turn: feature i of their first half with feature i of the second.
  double scale;      // Of all features, turned or not.
  bool is_reversed;  // It turns the other way, which gives the gradient.
};

// `angles` is [token, 1, 1, angle], with at least as many tokens as src and width / 2 angles.
void rotate(PlanBuilder& builder, const Rotation& rotation, const Tensor& src, const Tensor& angles,
            const Tensor& dst);

}  // namespace zdnn
