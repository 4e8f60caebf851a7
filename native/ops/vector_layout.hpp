// The vectorised int8 layouts (NCHW_VECT_C), and the order in which NVIDIA's INT8x32 kernels want a filter.
// Operations never see either: their tensors are unpacked first.
#pragma once

#include "base/function_ref.hpp"
#include "plan/problem.hpp"
#include "plan/tensor.hpp"

namespace zdnn {

class PlanBuilder;

// `lanes` neighbouring channels lie together. The dimensions count channels and the strides whole vectors, so
// with one lane this is a plain layout.
struct VectorLayout {
  // [N, C / lanes, lanes, ...]
  Layout stored() const;

  Layout layout;
  int64_t lanes = 1;
};

// The caller's tensor itself if it is plain, or else a channels-last copy.
Tensor unpacked(PlanBuilder& builder, int slot, const VectorLayout& vectors);
// Has `write` fill the caller's tensor, through such a copy if need be. With `blends`, it holds the old
// values.
void write_packed(PlanBuilder& builder, int slot, const VectorLayout& vectors, bool blends,
                  FunctionRef<void(const Tensor&)> write);

// Copies with the dimensions of a packed INT8x32 filter or of its float bias, back in their natural order.
Tensor unpacked_from_reordered(PlanBuilder& builder, const Tensor& bytes, const Dims& filter);
Tensor bias_from_reordered(PlanBuilder& builder, const Tensor& bias);

// Refuses a filter that has no reordered form.
void require_reorderable(const Dims& filter, bool with_bias, const char* name);

struct ReorderProblem {
  enum Slot { kFilter, kReorderedFilter, kBias, kReorderedBias };

  Dims filter;
  Flag reorders, with_bias;  // Without `reorders` it copies.
};

void lower(const ReorderProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
