#include "ops/batch_norm.hpp"

#include "api.hpp"
#include "base/status.hpp"
#include "legacy/tensor.hpp"
#include "plan/cache.hpp"

namespace zdnn {
namespace {

Layout parameter_layout(TensorArg xDesc, cudnnBatchNormMode_t mode) {
  const Layout& x = layout_of(xDesc);
  ZDNN_REQUIRE(x.rank() >= 2, xDesc.name, " must have a channel dimension");
  const Dims dims = mode == CUDNN_BATCHNORM_PER_ACTIVATION ? x.dims.with(0, 1)
                                                           : Dims::filled(x.rank(), 1).with(1, x.dims[1]);
  return Layout::packed(scalar_type(x.type), dims);
}

const Layout& checked_parameters(TensorArg parameters, TensorArg xDesc, cudnnBatchNormMode_t mode) {
  const Layout expected = parameter_layout(xDesc, mode);
  require_dims(parameters, expected.dims, "cudnnDeriveBNTensorDescriptor");
  ZDNN_REQUIRE(parameters->layout.type == expected.type, parameters.name, " must be ", expected.type,
               " when ", xDesc.name, " is ", xDesc->layout.type);
  return parameters->layout;
}

}  // namespace

namespace api {

void DeriveBNTensorDescriptor(TensorDescriptor& derivedBnDesc, TensorArg xDesc, cudnnBatchNormMode_t mode) {
  derivedBnDesc.layout = parameter_layout(xDesc, mode);
  derivedBnDesc.data_type = derivedBnDesc.layout.type == DataType::f64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

void BatchNormalizationForwardInference(Handle& handle, cudnnBatchNormMode_t mode, In alpha, In beta,
                                        TensorArg xDesc, In x, TensorArg yDesc, Out y,
                                        TensorArg bnScaleBiasMeanVarDesc, In bnScale, In bnBias,
                                        In estimatedMean, In estimatedVariance, double epsilon) {
  require_same_dims(xDesc, yDesc);
  require_same_type(xDesc, yDesc);
  ZDNN_REQUIRE(epsilon >= 0, "epsilon is ", epsilon, "; it must not be negative");
  const BatchNormInferenceProblem problem{xDesc->layout, yDesc->layout,
                                          checked_parameters(bnScaleBiasMeanVarDesc, xDesc, mode), epsilon,
                                          Blend::of(alpha.pointer, beta.pointer, yDesc->layout.type)};
  run(handle, problem, {x, y, bnScale, bnBias, estimatedMean, estimatedVariance, alpha, beta});
}

}  // namespace api
}  // namespace zdnn
