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
  enum Slot { kGrid, kSrc, kDst, kAlpha, kBeta };

  Layout src, dst;
  Blend blend;
};

struct SamplerBackwardProblem {
  enum Slot { kGrid, kSrc, kDiffDst, kDiffSrc, kAlpha, kBeta, kDiffGrid, kGridAlpha, kGridBeta };

  Layout src, diff_dst, diff_src;
  Blend blend, grid_blend;
};

void lower(const AffineGridProblem& problem, PlanBuilder& builder);
void lower(const SamplerProblem& problem, PlanBuilder& builder);
void lower(const SamplerBackwardProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
