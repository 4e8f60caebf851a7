// Copies that change a tensor's shape: padding, folding and im2col.
#pragma once

#include "ops/convolution.hpp"
#include "ops/vector_layout.hpp"

namespace zdnn {

// Folding moves the position within each block of `folds` pixels into the channels: channel c at the block's
// row-major position f becomes channel f C + c, after those padded before. Padding is zeros, and crops if it
// is negative. It is added to the unfolded side: before folding, or after unfolding.
struct Transform {
  Dims dst_dims(const Dims& src) const;

  Dims pads_before, pads_after;  // Of every axis.
  Dims folds;                    // Of the spatial axes; at least 1.
  Flag unfolds;
};

struct TransformProblem {
  enum Slot { kSrc, kDst, kAlpha, kBeta };

  Transform transform;
  VectorLayout src, dst;
  Blend blend;
};

// The columns are a packed [C, window..., N, output pixels...].
struct Im2ColProblem {
  enum Slot { kSrc, kColumns };

  ConvGeometry geometry;
  Layout src;
  Dims window, pixels;
};

void lower(const TransformProblem& problem, PlanBuilder& builder);
void lower(const Im2ColProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
