// The host's ways to compute a convolution, among which lower.cpp chooses.
#pragma once

#include "ops/convolution.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/convolution/conv_double.hpp"

namespace zdnn {

// Offers a large convolution in parts small enough to bound the scratch memory. Adds nothing and returns
// false if it is small.
bool offer_in_slabs(PlanBuilder& builder, const Conv& conv);

void conv_in_double(PlanBuilder& builder, const Conv& conv);

}  // namespace zdnn
