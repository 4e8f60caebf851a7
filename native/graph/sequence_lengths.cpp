#include "graph/sequence_lengths.hpp"

#include "graph/lowerer.hpp"

namespace zdnn::graph {

void SequenceLengths::check(int64_t batches) const {
  ZDNN_REQUIRE(!each || !cumulative, *each, " and ", *cumulative, " both give the same sequences' lengths");
  ZDNN_REQUIRE_SHAPE(!each || each->layout.count() == 1 || each->dims() == Dims({batches, 1, 1, 1}), *each,
                     " must hold a sequence length for each of ", batches, " batches");
  ZDNN_REQUIRE_SHAPE(!cumulative || cumulative->dims() == Dims({batches + 1, 1, 1, 1}), *cumulative,
                     " must hold the ", batches + 1, " bounds of ", batches, " sequences");
}

Tensor SequenceLengths::read(Lowerer& lowerer) const {
  const Tensor bounds = lowerer.read_positions(tensor());
  if (!cumulative) return bounds;
  const int64_t batches = bounds.dims()[0] - 1;
  return lowerer.builder().computed(Layout::packed(bounds.type(), {batches, 1, 1, 1}),
                                    bounds.sliced(0, 1, batches) - bounds.sliced(0, 0, batches));
}

}  // namespace zdnn::graph
