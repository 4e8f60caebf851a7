#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// Normalises over the axes from `first_axis` up to, not including, `end_axis`.
struct Softmax {
  int64_t first_axis, end_axis;
  Flag logarithm;
};

void softmax_forward(PlanBuilder& builder, const Softmax& softmax, const Tensor& src, const Output& dst);

// With `logarithm`, dst holds log-probabilities.
void softmax_backward(PlanBuilder& builder, const Softmax& softmax, const Tensor& dst, const Tensor& diff_dst,
                      const Output& diff_src);

// The work that the two functions above offer.
struct SoftmaxForward {
  static constexpr char kName[] = "softmax";

  Softmax softmax;
  Tensor src;
  Output dst;
};

struct SoftmaxBackward {
  static constexpr char kName[] = "softmax backward";

  Softmax softmax;
  Tensor dst, diff_dst;
  Output diff_src;
};

// Packed tensors, normalised along `length`.
struct SoftmaxShape {
  int64_t outer, length, inner;
};

// A dense layout in which the normalised axes are neighbours, in `like`'s order if that has them so.
std::pair<Layout, SoftmaxShape> arrange(const Softmax& softmax, const Layout& like);

struct SoftmaxProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Softmax softmax;
  Layout src, dst;
  Blend blend;
};

void lower(const SoftmaxProblem& problem, PlanBuilder& builder);

struct SoftmaxBackwardProblem {
  enum Slot { kDst, kDiffDst, kDiffSrc, kAlpha, kBeta };

  Softmax softmax;
  Layout dst, diff_dst, diff_src;
  Blend blend;
};

void lower(const SoftmaxBackwardProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
