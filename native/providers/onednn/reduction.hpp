// Reductions as oneDNN primitives, for device engines. They sum in f32, a limited number of terms at a time.
#pragma once

#include "base/function_ref.hpp"
#include "ops/reduction.hpp"
#include "providers/onednn/builder.hpp"

namespace zdnn {

// Whether the primitives take this tensor.
bool has_reducible_type(const Tensor& src);

// oneDNN's maxima pass over NaN and start from the lowest finite number. This corrects one: `maxima` is
// applied to `src`, which is dense, and to an s8 tensor of the same order that classifies its elements.
Expr exact_maxima(OnednnBuilder& builder, const Tensor& src, bool propagate_nan,
                  FunctionRef<Tensor(const Tensor&)> maxima);

}  // namespace zdnn
