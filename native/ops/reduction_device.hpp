// Reductions as oneDNN primitives, for device engines. They sum in f32, a limited number of terms at a time.
#pragma once

#include "base/function_ref.hpp"
#include "ops/reduction.hpp"

namespace zdnn {

// Whether the functions below serve this tensor on the builder's engine.
bool reduces_on_device(const PlanBuilder& builder, const Tensor& src);

void reduce_on_device(PlanBuilder& builder, const Reduction& reduction, const Tensor& src, const Output& dst,
                      const Tensor& indices);
Moments moments_on_device(PlanBuilder& builder, const Tensor& src, const Expr& centre, const Dims& kept);
Moments weighted_moments_on_device(PlanBuilder& builder, const Tensor& src, const Expr& centre,
                                   const Tensor& weights, const Dims& kept);

// oneDNN's maxima pass over NaN and start from the lowest finite number. This corrects one: `maxima` is
// applied to `src`, which is dense, and to an s8 tensor of the same order that classifies its elements.
Expr exact_maxima(PlanBuilder& builder, const Tensor& src, bool propagate_nan,
                  FunctionRef<Tensor(const Tensor&)> maxima);

}  // namespace zdnn
