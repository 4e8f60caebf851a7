// The core of batch, layer, RMS, instance and group normalisation:
//
//   dst = (src - mean) inverse_deviation scale + shift
//
// The statistics are taken along the axes on which they have size 1. They and the parameters have src's rank
// and broadcast to it. An absent parameter is an empty Tensor.
#pragma once

#include <optional>

#include "ops/reduction.hpp"

namespace zdnn {

struct Statistics {
  Tensor mean;               // Empty for RMS normalisation, which does not centre.
  Tensor inverse_deviation;  // 1 / sqrt(variance + epsilon)
  Tensor variance = {};      // Biased. Only measuring gives it.
};

struct Normalization {
  Dims kept;  // The statistics' dimensions.
  bool centred;
  Expr epsilon;
};

// In new temporaries. A large mean costs no digits of the variance.
Statistics measure(PlanBuilder& builder, const Normalization& normalization, const Tensor& src);

// One way to do that, from sums about `centre`: 0 for RMS normalisation, and else a value near the mean.
Statistics measure_about(PlanBuilder& builder, const Normalization& normalization, const Tensor& src,
                         const Expr& centre);

Expr inverse_deviation(const Expr& variance, const Expr& epsilon);

// src normalised by statistics that are known.
Expr normalized(PlanBuilder& builder, const Tensor& src, const Statistics& statistics, const Tensor& scale,
                const Tensor& shift);

// The same, stored.
void store_normalized(PlanBuilder& builder, const Tensor& src, const Statistics& statistics,
                      const Tensor& scale, const Tensor& shift, const Output& dst);

// Measures and stores, which together can save passes over memory.
Statistics normalize(PlanBuilder& builder, const Normalization& normalization, const Tensor& src,
                     const Tensor& scale, const Tensor& shift, const Output& dst);

// What batch normalisation keeps for inference. `count` elements lie behind the variance.
Expr running_average(const Expr& previous, const Expr& latest, const Expr& factor);
Expr unbiased(const Expr& variance, const Expr& count);

// The gradients that are wanted.
struct NormGradients {
  std::optional<Output> diff_src, diff_scale, diff_shift;
};

// diff_src = of_diff_dst diff_dst + of_centred (src - mean) + constant
struct GradientTerms {
  Tensor of_diff_dst, of_centred, constant;
};

void normalize_backward(PlanBuilder& builder, const Tensor& src, const Tensor& diff_dst,
                        const Statistics& statistics, const Tensor& scale, const NormGradients& gradients);

// Stores the parameters' gradients, and leaves diff_src to the caller.
GradientTerms gradient_terms(PlanBuilder& builder, const Tensor& src, const Tensor& diff_dst,
                             const Statistics& statistics, const Tensor& scale,
                             const NormGradients& gradients);

// The work that the functions of the same names offer.
struct Measure {
  static constexpr char kName[] = "normalisation statistics";
  using Result = Statistics;

  Normalization normalization;
  Tensor src;
};

struct StoreNormalized {
  static constexpr char kName[] = "normalisation by known statistics";

  Tensor src;
  Statistics statistics;
  Tensor scale, shift;
  Output dst;
};

struct Normalize {
  static constexpr char kName[] = "normalisation";
  using Result = Statistics;

  Normalization normalization;
  Tensor src, scale, shift;
  Output dst;
};

struct NormalizeBackward {
  static constexpr char kName[] = "normalisation backward";

  Tensor src, diff_dst;
  Statistics statistics;
  Tensor scale;
  NormGradients gradients;
};

// The last pass of the backward direction.
struct StoreGradient {
  static constexpr char kName[] = "normalisation gradient from its terms";

  Tensor src, diff_dst, mean;
  GradientTerms terms;
  Output diff_src;
};

}  // namespace zdnn
