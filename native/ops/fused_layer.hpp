// The pieces of a convolution and batch-norm pair that cudnnFusedOps* joins. A Layout of rank 0 is absent.
#pragma once

#include "ops/convolution.hpp"

namespace zdnn {

// Forward, with the sums of dst and of its squares, or backward to the weights. The convolution's input is
// activation(src scale + shift), padded with zeros.
struct NormalizedConvProblem {
  enum Slot { kScale = ConvProblem::kDst + 1, kShift, kSum, kSquareSum };

  ConvProblem conv;
  Activation activation;
  Layout scale, shift, sum, square_sum;
};

// dst = activation(conv scale + residual residual_scale + shift)
struct ScaledConvProblem {
  enum Slot { kScale = ConvProblem::kDst + 1, kShift, kResidual, kResidualScale };

  ConvProblem conv;
  Activation activation;
  Layout scale, shift;
  VectorLayout residual;
  Layout residual_scale;
};

// Turns a batch norm into one scale and one shift. In training the statistics come from the sums, and the
// running ones are updated. The three scalars are like alpha for `scalar_type`.
struct FinalizeNormProblem {
  enum Slot {
    kSum,
    kSquareSum,
    kScale,
    kShift,
    kRunningMean,
    kRunningVariance,
    kMean,
    kInverseDeviation,
    kNewScale,
    kNewShift,
    kCount,
    kFactor,
    kEpsilon
  };

  Layout tensors[kCount];  // By slot.
  DataType scalar_type;
};

void lower(const NormalizedConvProblem& problem, PlanBuilder& builder);
void lower(const ScaledConvProblem& problem, PlanBuilder& builder);
void lower(const FinalizeNormProblem& problem, PlanBuilder& builder);

// The type in which the engine convolves tensors of `stored`: that type itself, or a wider one.
struct ConvOperandType {
  static constexpr char kName[] = "question about a convolution's operands";
  using Result = DataType;

  DataType stored;
};

}  // namespace zdnn
