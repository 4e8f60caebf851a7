#include "providers/onednn/lasting_kernels.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <vector>

#include "base/settings.hpp"

namespace zdnn {
namespace {

using Shape = std::vector<int64_t>;

Shape shape_of(const Onednn& dnnl, const_dnnl_primitive_desc_t convolution) {
  Shape shape;
  for (int argument : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS,
                       DNNL_ARG_DIFF_DST}) {
    const const_dnnl_memory_desc_t desc =
        dnnl.primitive_desc_query_md(convolution, dnnl_query_exec_arg_md, argument);
    int rank = 0;
    const dnnl_dims_t* dims = nullptr;
    dnnl.memory_desc_query(desc, dnnl_query_ndims_s32, &rank);
    dnnl.memory_desc_query(desc, dnnl_query_dims, &dims);
    shape.push_back(rank);
    if (dims) shape.insert(shape.end(), *dims, *dims + rank);
  }
  return shape;
}

struct Admitted {
  const size_t capacity = std::max<int64_t>(1024, Tuning().plan_cache_size);
  std::mutex mutex;
  std::set<Shape> shapes;
};

}  // namespace

bool may_keep_kernels_for(const Onednn& dnnl, const_dnnl_primitive_desc_t convolution) {
  static Admitted& admitted = *new Admitted;  // Never destroyed: exit handlers may still call cuDNN.
  const Shape shape = shape_of(dnnl, convolution);
  const std::lock_guard lock(admitted.mutex);
  if (admitted.shapes.size() < admitted.capacity) admitted.shapes.insert(shape);
  return admitted.shapes.count(shape) > 0;
}

}  // namespace zdnn
