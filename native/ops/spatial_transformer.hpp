// Affine grids and bilinear sampling. A grid is a packed [N, H, W, 2] of (x, y) pairs, in which -1 and 1 are
// the centres of an image's first and last pixels.
#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// grid = theta (x, y, 1), with a packed theta [N, 2, 3]. Backward, both stand for their gradients.
struct AffineGridProblem {
  enum Slot { kTheta, kGrid };

  Layout grid;
  Flag backward;
};

struct SamplerProblem {
  static constexpr char kName[] = "grid sampler";
  enum Slot { kGrid, kSrc, kDst, kAlpha, kBeta };

  Layout src, dst;
  Blend blend;
};

struct SamplerBackwardProblem {
  static constexpr char kName[] = "grid sampler backward";
  enum Slot { kGrid, kSrc, kDiffDst, kDiffSrc, kAlpha, kBeta, kDiffGrid, kGridAlpha, kGridBeta };

  Layout src, diff_dst, diff_src;
  Blend blend, grid_blend;
};

void lower(const AffineGridProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
