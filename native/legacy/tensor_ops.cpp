#include "api.hpp"
#include "base/status.hpp"
#include "legacy/tensor.hpp"
#include "ops/copy.hpp"
#include "plan/cache.hpp"

namespace zdnn::api {

void AddTensor(Handle& handle, In alpha, TensorArg aDesc, In A, In beta, TensorArg cDesc, Out C) {
  const Layout &a = layout_of(aDesc), &c = layout_of(cDesc);
  ZDNN_REQUIRE(broadcasts_to(a.dims, c.dims), "each dimension of aDesc ", a.dims,
               " must be 1 or that of cDesc ", c.dims);
  require_same_type(aDesc, cDesc);
  run(handle, CopyProblem{a, c, Blend::of(alpha.pointer, beta.pointer, c.type)}, {A, C, alpha, beta});
}

}  // namespace zdnn::api
