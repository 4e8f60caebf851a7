// Inference of recurrent networks as oneDNN primitives, for device engines.
#pragma once

#include "ops/rnn.hpp"

namespace zdnn {

// Adds nothing and returns false for what oneDNN lacks: sequences of different lengths, clipping, a
// projection and skipped inputs.
bool rnn_inference_on_device(PlanBuilder& builder, const RnnProblem& problem);

}  // namespace zdnn
