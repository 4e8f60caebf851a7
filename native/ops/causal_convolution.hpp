// Depthwise convolutions along a sequence, in which a sample sees only itself and earlier ones.
#pragma once

#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// All tensors are packed. Samples are [batch, channel, length] and filters [channel, taps].
struct CausalShape {
  DataType type;
  int64_t batch, channels, length, taps;
};

// y = activation(conv(x) + bias), where the last tap meets the current sample. The gradients of the weights
// and the bias are of the arithmetic's type, and are added to what they hold.
struct CausalConvProblem {
  enum Slot { kX, kWeights, kBias, kY, kDiffY = kY, kDiffX, kDiffWeights, kDiffBias };

  CausalShape shape;
  Flag is_backward;
  Flag has_channels_last;  // In the filters too.
  Flag has_silu;
};

// Hyena's short block. Each channel of x is three, which the projection convolves into p0, p1 and p2. Then
// y = conv(p1 p2) + skip p1 p2, and gated = y p0. The filters' gradients are added to, as above.
struct GatedCausalConvProblem {
  enum Slot {
    kX,
    kProjection,
    kMixer,
    kSkip,
    kY,
    kGated,
    kDiffGated = kGated,
    kDiffX,
    kDiffProjection,
    kDiffMixer,
    kDiffSkip
  };

  CausalShape shape;  // Of y and the mixer.
  int64_t projection_taps;
  Flag is_backward;
};

// y = conv(x) for long filters, where the first tap meets the current sample. The gradients are overwritten.
struct LongCausalConvProblem {
  enum Slot { kX, kWeights, kY, kDiffY = kY, kDiffX, kDiffWeights, kReserve };

  CausalShape shape;
  Flag is_backward;
  Flag has_reserve;  // The forward pass copies x and the weights there, and the backward pass has no others.
};

int64_t reserve_bytes(const CausalShape& shape);

void lower(const CausalConvProblem& problem, PlanBuilder& builder);
void lower(const GatedCausalConvProblem& problem, PlanBuilder& builder);
void lower(const LongCausalConvProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
