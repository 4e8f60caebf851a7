// Cross-channel LRN and divisive normalisation. Neither reads y or the caller's temporaries.
#include "ops/lrn.hpp"

#include "api.hpp"
#include "engines/run.hpp"
#include "legacy/tensor.hpp"

namespace zdnn {

class LRNDescriptor : public Tagged<LRNDescriptor> {
 public:
  Lrn across_channels() const { return {1, 2, size, alpha, beta, k, false}; }

  Lrn across_space(TensorArg xDesc, bool has_means) const {
    ZDNN_REQUIRE(layout_of(xDesc).rank() >= 4, xDesc.name, " must have at least 4 dimensions");
    return {2, xDesc->layout.rank(), size, alpha, beta, k, has_means};
  }

  std::string summary() const { return cat({"n ", size, ", alpha ", alpha, ", beta ", beta, ", k ", k}); }

  unsigned size = 5;
  double alpha = 1e-4, beta = 0.75, k = 2;
};

namespace api {

void CreateLRNDescriptor(LRNDescriptor*& normDesc) { normDesc = new LRNDescriptor; }

void DestroyLRNDescriptor(LRNDescriptor* lrnDesc) { delete lrnDesc; }

void SetLRNDescriptor(LRNDescriptor& normDesc, unsigned lrnN, double lrnAlpha, double lrnBeta, double lrnK) {
  ZDNN_REQUIRE(lrnN >= CUDNN_LRN_MIN_N && lrnN <= CUDNN_LRN_MAX_N, "lrnN is ", lrnN, "; it must be from ",
               CUDNN_LRN_MIN_N, " to ", CUDNN_LRN_MAX_N);
  ZDNN_REQUIRE(lrnBeta >= CUDNN_LRN_MIN_BETA, "lrnBeta is ", lrnBeta, "; it must be at least ",
               CUDNN_LRN_MIN_BETA);
  ZDNN_REQUIRE(lrnK >= CUDNN_LRN_MIN_K, "lrnK is ", lrnK, "; it must be at least ", CUDNN_LRN_MIN_K);
  normDesc.size = lrnN;
  normDesc.alpha = lrnAlpha;
  normDesc.beta = lrnBeta;
  normDesc.k = lrnK;
}

void GetLRNDescriptor(const LRNDescriptor& normDesc, unsigned* lrnN, double* lrnAlpha, double* lrnBeta,
                      double* lrnK) {
  if (lrnN) *lrnN = normDesc.size;
  if (lrnAlpha) *lrnAlpha = normDesc.alpha;
  if (lrnBeta) *lrnBeta = normDesc.beta;
  if (lrnK) *lrnK = normDesc.k;
}

void LRNCrossChannelForward(Handle& handle, const LRNDescriptor& normDesc, cudnnLRNMode_t, In alpha,
                            TensorArg xDesc, In x, In beta, TensorArg yDesc, Out y) {
  require_alike(xDesc, {yDesc});
  const LrnProblem problem{normDesc.across_channels(), xDesc->layout, yDesc->layout,
                           Blend::of(alpha.pointer, beta.pointer, yDesc->layout.type)};
  run(handle, problem, {x, {}, y, alpha, beta});
}

void LRNCrossChannelBackward(Handle& handle, const LRNDescriptor& normDesc, cudnnLRNMode_t, In alpha,
                             const TensorDescriptor*, const void*, TensorArg dyDesc, In dy, TensorArg xDesc,
                             In x, In beta, TensorArg dxDesc, Out dx) {
  support_only_alike(xDesc, {dyDesc, dxDesc});
  const LrnBackwardProblem problem{normDesc.across_channels(),
                                   xDesc->layout,
                                   dyDesc->layout,
                                   dxDesc->layout,
                                   Blend::of(alpha.pointer, beta.pointer, dxDesc->layout.type),
                                   false};
  run(handle, problem, {x, {}, dy, dx, {}, alpha, beta});
}

void DivisiveNormalizationForward(Handle& handle, const LRNDescriptor& normDesc, cudnnDivNormMode_t, In alpha,
                                  TensorArg xDesc, In x, const void* means, Out, Out, In beta,
                                  TensorArg yDesc, Out y) {
  require_alike(xDesc, {yDesc});
  const LrnProblem problem{normDesc.across_space(xDesc, means), xDesc->layout, yDesc->layout,
                           Blend::of(alpha.pointer, beta.pointer, yDesc->layout.type)};
  run(handle, problem, {x, means, y, alpha, beta});
}

void DivisiveNormalizationBackward(Handle& handle, const LRNDescriptor& normDesc, cudnnDivNormMode_t,
                                   In alpha, TensorArg xDesc, In x, const void* means, In dy, Out, Out,
                                   In beta, TensorArg dXdMeansDesc, Out dx, void* dMeans) {
  require_alike(xDesc, {dXdMeansDesc});
  const LrnBackwardProblem problem{normDesc.across_space(xDesc, means),
                                   xDesc->layout,
                                   xDesc->layout,
                                   dXdMeansDesc->layout,
                                   Blend::of(alpha.pointer, beta.pointer, xDesc->layout.type),
                                   dMeans != nullptr};
  run(handle, problem, {x, means, dy, dx, dMeans, alpha, beta});
}

}  // namespace api
}  // namespace zdnn
