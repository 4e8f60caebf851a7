// Recurrent networks as oneDNN primitives, for device engines.
#pragma once

#include "ops/rnn.hpp"

namespace zdnn {

// Adds nothing and returns false for what oneDNN lacks: sequences of different lengths, clipping, dropout, a
// projection and skipped inputs.
bool rnn_on_device(PlanBuilder& builder, const RnnProblem& problem);

int64_t device_reserve_bytes(const RnnNetwork& network, int64_t rows);

}  // namespace zdnn
