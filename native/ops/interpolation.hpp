// Resampling that is linear and separable over the spatial axes of [N, C, spatial...]. Beyond its ends, an
// axis repeats its edge values.
#pragma once

#include <vector>

#include "plan/expr.hpp"

namespace zdnn {

class PlanBuilder;

// In units of 1 / denominator, the window of position i begins at i stride - pad.
struct SampledAxis {
  int64_t window, stride, pad, denominator;
};

// The first two sample at the centre of the window. An average's window and positions are whole.
enum class Interpolation { nearest, linear, average };

void interpolate(PlanBuilder& builder, Interpolation kind, const std::vector<SampledAxis>& axes,
                 const Tensor& src, const Output& dst);
void interpolate_backward(PlanBuilder& builder, Interpolation kind, const std::vector<SampledAxis>& axes,
                          const Tensor& diff_dst, const Output& diff_src);

// A sparse linear map along one axis.
struct AxisMap {
  struct Term {
    int64_t source;
    double weight;
  };

  int64_t sources;
  std::vector<std::vector<Term>> terms;  // For each position of the result.
};

// The work that both directions offer.
struct MapAxes {
  static constexpr char kName[] = "interpolation";

  std::vector<AxisMap> maps;  // One for each spatial axis.
  Tensor input;
  Output output;
};

}  // namespace zdnn
