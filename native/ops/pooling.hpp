// Pooling over the one to three spatial axes of [N, C, spatial...].
#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

enum class PoolingMode : int64_t { max, average_with_padding, average_without_padding };

// dst may be rounded up, for ceil mode. What a window then covers beyond `pads_after` counts in no average.
struct Pooling {
  PoolingMode mode;
  Dims window, strides, pads_before, pads_after;
  Flag propagate_nan;
};

void pooling_forward(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Output& dst);

// Only a maximum needs src.
void pooling_backward(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Tensor& diff_dst,
                      const Output& diff_src);

// A tap is the row-major position of a maximum in its window, padding included; -1 if there is none.
void find_taps(PlanBuilder& builder, const Pooling& pooling, const Tensor& src, const Output& taps);
void pooling_backward_by_taps(PlanBuilder& builder, const Pooling& pooling, const Tensor& taps,
                              const Tensor& diff_dst, const Output& diff_src);

// The work that the four functions above offer.
struct PoolingForward {
  static constexpr char kName[] = "pooling";

  Pooling pooling;
  Tensor src;
  Output dst;
};

struct PoolingBackward {
  static constexpr char kName[] = "pooling backward";

  Pooling pooling;
  Tensor src, diff_dst;
  Output diff_src;
};

struct PoolingTaps {
  static constexpr char kName[] = "pooling indices";

  Pooling pooling;
  Tensor src;
  Output taps;
};

struct PoolingBackwardByTaps {
  static constexpr char kName[] = "pooling backward by indices";

  Pooling pooling;
  Tensor taps, diff_dst;
  Output diff_src;
};

struct PoolingProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Pooling pooling;
  Layout src, dst;
  Blend blend;
};

void lower(const PoolingProblem& problem, PlanBuilder& builder);

struct PoolingBackwardProblem {
  enum Slot { kSrc, kDiffDst, kDiffSrc, kAlpha, kBeta };

  Pooling pooling;
  Layout src, diff_dst, diff_src;
  Blend blend;
};

void lower(const PoolingBackwardProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
