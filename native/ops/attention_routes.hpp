// The two ways to run attention. In both, a total's dst is a plain, packed tensor of the scores' type that
// has all their heads.
#pragma once

#include "ops/attention.hpp"

namespace zdnn {

// Our fused kernels. The totals of products are padded_width(features) wide.
void attend_on_host(Scores& scores, const Attention& attention, const Tensor& dst,
                    const RowStatistics& statistics);
void add_up_on_host(Scores& scores, const std::vector<ScoreTotal>& totals);

// Matrix products, reductions and elementwise passes over slabs of whole rows, on any engine.
void attend_in_slabs(Scores& scores, const Attention& attention, const Tensor& dst,
                     const RowStatistics& statistics);
void add_up_in_slabs(Scores& scores, const std::vector<ScoreTotal>& totals);

}  // namespace zdnn
