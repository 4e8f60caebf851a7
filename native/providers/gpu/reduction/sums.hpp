// The passes of the sum kernel, for the families that need sums.
#pragma once

#include "providers/gpu/reduction/options.h"
#include "providers/gpu/reduction/pass.hpp"

namespace zdnn::gpu {

// The operands of sum.c, as packed_as gives them, all in one order. Any but src may be empty. The two results
// have the same type.
struct Sums {
  Tensor first, second;
  Tensor src, weights = {};
  Tensor centres = {}, factors = {};  // Like the results, in the type of the arithmetic.
  SumOptions options = {};
};

void add_sums(PlanBuilder& builder, const std::string& name, const Runs& runs, const Sums& sums);

// Adds up two f32 or f64 tensors of one layout. Either may be empty, with its result.
void add_up_both(PlanBuilder& builder, const std::string& name, const Runs& runs, const Sums& results,
                 const Tensor& first_terms, const Tensor& second_terms);

}  // namespace zdnn::gpu
