#include "ops/softmax.hpp"

#include "api.hpp"
#include "base/status.hpp"
#include "engines/run.hpp"
#include "legacy/tensor.hpp"

namespace zdnn {
namespace {

// CUDNN_SOFTMAX_FAST is served by the accurate algorithm.
Softmax softmax_of(cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode, TensorArg tensor) {
  const int rank = layout_of(tensor).rank();
  ZDNN_REQUIRE(rank >= 2, tensor.name, " must have a channel dimension");
  return {1, mode == CUDNN_SOFTMAX_MODE_CHANNEL ? 2 : rank, algo == CUDNN_SOFTMAX_LOG};
}

}  // namespace

namespace api {

void SoftmaxForward(Handle& handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode, In alpha,
                    TensorArg xDesc, In x, In beta, TensorArg yDesc, Out y) {
  require_alike(xDesc, {yDesc});
  const SoftmaxProblem problem{softmax_of(algo, mode, xDesc), xDesc->layout, yDesc->layout,
                               Blend::of(alpha.pointer, beta.pointer, yDesc->layout.type)};
  run(handle, problem, {x, y, alpha, beta});
}

void SoftmaxBackward(Handle& handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode, In alpha,
                     TensorArg yDesc, In y, TensorArg dyDesc, In dy, In beta, TensorArg dxDesc, Out dx) {
  require_alike(yDesc, {dyDesc, dxDesc});
  const SoftmaxBackwardProblem problem{softmax_of(algo, mode, yDesc), yDesc->layout, dyDesc->layout,
                                       dxDesc->layout,
                                       Blend::of(alpha.pointer, beta.pointer, dxDesc->layout.type)};
  run(handle, problem, {y, dy, dx, alpha, beta});
}

}  // namespace api
}  // namespace zdnn
