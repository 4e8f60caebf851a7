#include "providers/gpu/sampling/sort.hpp"

#include "providers/gpu/enqueue.hpp"
#include "providers/gpu/sampling/shapes.h"

namespace zdnn::gpu {

Tensor sorted(PlanBuilder& builder, Tensor keys) {
  const int64_t rows = keys.dims()[0], length = keys.dims()[1];
  for (int64_t run = 1; run < length; run *= kMergedRuns) {
    const Tensor merged = builder.temporary(keys.layout);
    launch(builder, "sort", spread(Kernel::shipped("merge_runs"), rows * length),
           {reads(keys), writes(merged), fixed(rows), fixed(length), fixed(run)});
    keys = merged;
  }
  return keys;
}

}  // namespace zdnn::gpu
