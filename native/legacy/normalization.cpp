// cudnnNormalization*: batch normalisation under other names. Both algorithms are the same.
#include "api.hpp"
#include "legacy/norm_call.hpp"

namespace zdnn {
namespace {

void require_one_group(int groupCnt) {
  ZDNN_SUPPORTED(groupCnt == 1, "groupCnt is ", groupCnt, "; as in cuDNN, it must be 1");
}

NormCall normalization(int mode, cudnnNormOps_t ops, OptionalActivation activationDesc, TensorArg xDesc,
                       TensorArg parameters, OptionalTensor statistics, double epsilon, int groupCnt) {
  require_one_group(groupCnt);
  ZDNN_SUPPORTED(mode == CUDNN_NORM_PER_ACTIVATION || mode == CUDNN_NORM_PER_CHANNEL, "mode ", mode,
                 " is unknown");
  return {mode == CUDNN_NORM_PER_ACTIVATION,
          xDesc,
          parameters,
          statistics ? required(statistics) : parameters,
          epsilon,
          static_cast<NormFusion>(ops),
          activationDesc};
}

}  // namespace

namespace api {

void DeriveNormTensorDescriptor(TensorDescriptor& derivedNormScaleBiasDesc,
                                TensorDescriptor& derivedNormMeanVarDesc, TensorArg xDesc,
                                cudnnNormMode_t mode, int groupCnt) {
  require_one_group(groupCnt);
  derive_parameters(derivedNormScaleBiasDesc, xDesc, mode == CUDNN_NORM_PER_ACTIVATION);
  derive_parameters(derivedNormMeanVarDesc, xDesc, mode == CUDNN_NORM_PER_ACTIVATION);
}

void NormalizationForwardInference(Handle& handle, int mode, int normOps, cudnnNormAlgo_t, In alpha, In beta,
                                   TensorArg xDesc, In x, TensorArg normScaleBiasDesc, In normScale,
                                   In normBias, TensorArg normMeanVarDesc, In estimatedMean,
                                   In estimatedVariance, Optional<const TensorDescriptor> zDesc,
                                   Optional<const void> z,
                                   Optional<const ActivationDescriptor> activationDesc, TensorArg yDesc,
                                   Out y, double epsilon, int groupCnt) {
  ZDNN_SUPPORTED(normOps >= CUDNN_NORM_OPS_NORM && normOps <= CUDNN_NORM_OPS_NORM_ADD_ACTIVATION, "normOps ",
                 normOps, " is unknown");
  normalization(mode, static_cast<cudnnNormOps_t>(normOps), activationDesc, xDesc, normScaleBiasDesc,
                normMeanVarDesc, epsilon, groupCnt)
      .infer(handle, {{alpha, beta}, x, zDesc, z, yDesc, y, normScale, normBias}, estimatedMean,
             estimatedVariance);
}

void NormalizationForwardTraining(Handle& handle, int mode, cudnnNormOps_t normOps, cudnnNormAlgo_t, In alpha,
                                  In beta, TensorArg xDesc, In xData, TensorArg normScaleBiasDesc,
                                  In normScale, In normBias, double exponentialAverageFactor,
                                  Optional<const TensorDescriptor> normMeanVarDesc,
                                  Optional<void> resultRunningMean, Optional<void> resultRunningVariance,
                                  double epsilon, Optional<void> resultSaveMean,
                                  Optional<void> resultSaveInvVariance,
                                  Optional<const ActivationDescriptor> activationDesc,
                                  Optional<const TensorDescriptor> zDesc, Optional<const void> zData,
                                  TensorArg yDesc, Out yData, void* workSpace, size_t workSpaceSizeInBytes,
                                  Optional<void> reserveSpace, size_t reserveSpaceSizeInBytes, int groupCnt) {
  normalization(mode, normOps, activationDesc, xDesc, normScaleBiasDesc, normMeanVarDesc, epsilon, groupCnt)
      .train(handle, {{alpha, beta}, xData, zDesc, zData, yDesc, yData, normScale, normBias},
             {exponentialAverageFactor,
              resultRunningMean,
              resultRunningVariance,
              resultSaveMean,
              resultSaveInvVariance,
              {reserveSpace, reserveSpaceSizeInBytes},
              {workSpace, workSpaceSizeInBytes}});
}

void NormalizationBackward(Handle& handle, int mode, cudnnNormOps_t normOps, cudnnNormAlgo_t,
                           In alphaDataDiff, In betaDataDiff, In alphaParamDiff, In betaParamDiff,
                           TensorArg xDesc, In xData, const TensorDescriptor*, const void*, TensorArg dyDesc,
                           In dyData, Optional<const TensorDescriptor> dzDesc, Optional<void> dzData,
                           TensorArg dxDesc, Out dxData, TensorArg dNormScaleBiasDesc, In normScaleData,
                           Optional<const void> normBiasData, Out dNormScaleData, Out dNormBiasData,
                           double epsilon, Optional<const TensorDescriptor> normMeanVarDesc,
                           Optional<const void> savedMean, Optional<const void> savedInvVariance,
                           Optional<const ActivationDescriptor> activationDesc, void* workSpace,
                           size_t workSpaceSizeInBytes, Optional<void> reserveSpace,
                           size_t reserveSpaceSizeInBytes, int groupCnt) {
  normalization(mode, normOps, activationDesc, xDesc, dNormScaleBiasDesc, normMeanVarDesc, epsilon, groupCnt)
      .differentiate(handle, {{alphaDataDiff, betaDataDiff},
                              {alphaParamDiff, betaParamDiff},
                              xData,
                              dyDesc,
                              dyData,
                              dzDesc,
                              dzData,
                              dxDesc,
                              dxData,
                              normScaleData,
                              normBiasData,
                              dNormScaleData,
                              dNormBiasData,
                              savedMean,
                              savedInvVariance,
                              {reserveSpace, reserveSpaceSizeInBytes},
                              {workSpace, workSpaceSizeInBytes}});
}

void GetNormalizationForwardTrainingWorkspaceSize(Handle& handle, cudnnNormMode_t mode,
                                                  cudnnNormOps_t normOps, cudnnNormAlgo_t, TensorArg xDesc,
                                                  const TensorDescriptor*, const TensorDescriptor*,
                                                  TensorArg normScaleBiasDesc,
                                                  Optional<const ActivationDescriptor> activationDesc,
                                                  Optional<const TensorDescriptor> normMeanVarDesc,
                                                  size_t& sizeInBytes, int groupCnt) {
  sizeInBytes =
      normalization(mode, normOps, activationDesc, xDesc, normScaleBiasDesc, normMeanVarDesc, 0, groupCnt)
          .training_workspace(handle);
}

void GetNormalizationBackwardWorkspaceSize(Handle& handle, cudnnNormMode_t mode, cudnnNormOps_t normOps,
                                           cudnnNormAlgo_t, TensorArg xDesc, const TensorDescriptor*,
                                           const TensorDescriptor*, const TensorDescriptor*,
                                           const TensorDescriptor*, TensorArg dNormScaleBiasDesc,
                                           Optional<const ActivationDescriptor> activationDesc,
                                           Optional<const TensorDescriptor> normMeanVarDesc,
                                           size_t& sizeInBytes, int groupCnt) {
  sizeInBytes =
      normalization(mode, normOps, activationDesc, xDesc, dNormScaleBiasDesc, normMeanVarDesc, 0, groupCnt)
          .backward_workspace(handle);
}

void GetNormalizationTrainingReserveSpaceSize(Handle&, cudnnNormMode_t, cudnnNormOps_t normOps,
                                              cudnnNormAlgo_t, const ActivationDescriptor*, TensorArg xDesc,
                                              size_t& sizeInBytes, int groupCnt) {
  require_one_group(groupCnt);
  sizeInBytes = reserve_bytes(static_cast<NormFusion>(normOps), xDesc);
}

}  // namespace api
}  // namespace zdnn
