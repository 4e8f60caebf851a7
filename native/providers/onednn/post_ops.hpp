// Finds the oneDNN post-ops that compute a tail exactly.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include "plan/expr.hpp"

namespace zdnn {

struct PostOp {
  enum class Kind { sum, eltwise, binary };

  Kind kind;
  dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
  float alpha = 0, beta = 0;  // Of an eltwise; alpha also scales a sum.
  Tensor operand = {};        // Of a binary.
};

// In order of application; nothing if a part of the tail has no exact post-op. oneDNN's exp, tanh and their
// relatives turn NaN into a number, so they are left to the elementwise kernel.
std::optional<std::vector<PostOp>> as_post_ops(const Output& output, bool on_gpu);

}  // namespace zdnn
