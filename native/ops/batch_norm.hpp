// Batch normalisation as the legacy API has it: dst = activation(normalised src + addend). Each Problem is
// offered whole, so that a provider may fuse all of it.
#pragma once

#include "ops/activation.hpp"

namespace zdnn {

// What the three directions have in common. A Layout of rank 0 stands for a tensor that is absent.
struct BatchNorm {
  Layout src;
  Layout parameters, statistics;  // They broadcast to src.
  Real epsilon;
  Activation activation = {};
};

struct BatchNormInferenceProblem {
  static constexpr char kName[] = "batch normalisation inference";
  enum Slot { kSrc, kDst, kScale, kShift, kMean, kVariance, kAlpha, kBeta, kAddend };

  BatchNorm norm;
  Layout dst, addend;
  Blend blend;
};

// With an addend the activation is ReLU, and the mask keeps a byte for each element: whether it passed.
struct BatchNormTrainingProblem {
  static constexpr char kName[] = "batch normalisation training";
  enum Slot {
    kSrc,
    kDst,
    kScale,
    kShift,
    kRunningMean,
    kRunningVariance,
    kAlpha,
    kBeta,
    kAddend,
    kMean,
    kInverseDeviation,
    kFactor,  // By value, of the statistics' type.
    kMask
  };

  BatchNorm norm;
  Layout dst, addend;
  Blend blend;
  Flag runs_mean, runs_variance, saves_statistics;
};

struct BatchNormBackwardProblem {
  static constexpr char kName[] = "batch normalisation backward";
  enum Slot {
    kSrc,
    kDiffDst,
    kDiffSrc,
    kDiffAddend,
    kScale,
    kShift,
    kDiffScale,
    kDiffShift,
    kMean,
    kInverseDeviation,
    kAlpha,
    kBeta,
    kParameterAlpha,
    kParameterBeta,
    kMask
  };

  BatchNorm norm;
  Layout diff_dst, diff_src, diff_addend;
  Blend blend, parameter_blend;  // Neither applies to diff_addend.
  Flag has_statistics;
};

// The same for any strides, which the two directions need not share.
inline Layout mask_layout(const Layout& src) { return Layout::channels_last(DataType::boolean, src.dims); }

}  // namespace zdnn
