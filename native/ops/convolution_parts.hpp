// A convolution as several smaller ones.
#pragma once

#include <vector>

#include "ops/convolution.hpp"
#include "ops/window.hpp"

namespace zdnn {

// The part that writes `rows` along the batch or a spatial axis, or for the weights' gradient reads them of
// diff_dst. Its src is empty if those rows see only padding.
Conv part_of(const Conv& conv, int axis, Range rows);

// Offers the parts of a weights' gradient, and stores their sum.
void offer_as_sum(PlanBuilder& builder, const Conv& conv, std::vector<Conv> parts);

}  // namespace zdnn
