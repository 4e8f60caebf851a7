// Workspace sizes, heuristics and timing for the legacy convolutions.
#include <algorithm>
#include <chrono>
#include <vector>

#include "api.hpp"
#include "base/status.hpp"
#include "legacy/conv_descriptor.hpp"
#include "plan/cache.hpp"

namespace zdnn {
namespace {

constexpr ConvDirection kForward = ConvDirection::forward, kData = ConvDirection::backward_data,
                        kFilter = ConvDirection::backward_weights;

// The caller's array of results.
template <class Perf>
class Ranking {
 public:
  Ranking(const ConvolutionDescriptor& conv, int requested, int& returned, Perf& first)
      : conv_(conv), requested_(requested), returned_(returned), results_(&first) {
    ZDNN_REQUIRE(requested > 0, "requestedAlgoCount is ", requested, "; it must be positive");
  }

  // Algorithm 1 leads: in each direction it is the general, deterministic one that clients accept everywhere.
  void fill(const ConvProblem& problem, float milliseconds = -1) const {
    returned_ = std::min(requested_, algorithm_count(problem.direction));
    for (int i = 0; i < returned_; ++i) {
      Perf result{};
      result.algo = static_cast<decltype(result.algo)>(i < 2 ? 1 - i : i);
      result.status = CUDNN_STATUS_SUCCESS;
      result.time = milliseconds;
      result.determinism = CUDNN_DETERMINISTIC;
      result.mathType = conv_.math_type;
      results_[i] = result;
    }
  }

 private:
  const ConvolutionDescriptor& conv_;
  int requested_;
  int& returned_;
  Perf* results_;
};

float timed(Handle& handle, const ConvProblem& problem, Pointer src, Pointer weights, Pointer dst) {
  run(handle, problem, {src, weights, dst});  // Compiles the plan.
  const auto start = std::chrono::steady_clock::now();
  run(handle, problem, {src, weights, dst});
  return std::chrono::duration<float, std::milli>(std::chrono::steady_clock::now() - start).count();
}

float timed_on_zeros(Handle& handle, const ConvProblem& problem) {
  std::vector<char> src(problem.src.end_byte()), weights(problem.weights.end_byte()),
      dst(problem.dst.end_byte());
  return timed(handle, problem, src.data(), weights.data(), dst.data());
}

}  // namespace

namespace api {

void GetConvolutionForwardAlgorithmMaxCount(Handle& /*handle*/, int& count) {
  count = algorithm_count(kForward);
}

void GetConvolutionBackwardDataAlgorithmMaxCount(Handle& /*handle*/, int& count) {
  count = algorithm_count(kData);
}

void GetConvolutionBackwardFilterAlgorithmMaxCount(Handle& /*handle*/, int& count) {
  count = algorithm_count(kFilter);
}

void GetConvolutionForwardWorkspaceSize(Handle& /*handle*/, TensorArg xDesc, FilterArg wDesc,
                                        const ConvolutionDescriptor& convDesc, TensorArg yDesc, int algo,
                                        size_t& sizeInBytes) {
  check_algorithm(kForward, algo);
  convDesc.problem(kForward, xDesc, wDesc, yDesc);
  sizeInBytes = 0;
}

void GetConvolutionBackwardDataWorkspaceSize(Handle& /*handle*/, FilterArg wDesc, TensorArg dyDesc,
                                             const ConvolutionDescriptor& convDesc, TensorArg dxDesc,
                                             int algo, size_t& sizeInBytes) {
  check_algorithm(kData, algo);
  convDesc.problem(kData, dxDesc, wDesc, dyDesc);
  sizeInBytes = 0;
}

void GetConvolutionBackwardFilterWorkspaceSize(Handle& /*handle*/, TensorArg xDesc, TensorArg dyDesc,
                                               const ConvolutionDescriptor& convDesc, FilterArg gradDesc,
                                               int algo, size_t& sizeInBytes) {
  check_algorithm(kFilter, algo);
  convDesc.problem(kFilter, xDesc, gradDesc, dyDesc);
  sizeInBytes = 0;
}

void GetConvolutionForwardAlgorithm_v7(Handle& /*handle*/, TensorArg srcDesc, FilterArg filterDesc,
                                       const ConvolutionDescriptor& convDesc, TensorArg destDesc,
                                       int requestedAlgoCount, int& returnedAlgoCount,
                                       cudnnConvolutionFwdAlgoPerf_t& perfResults) {
  Ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults)
      .fill(convDesc.problem(kForward, srcDesc, filterDesc, destDesc));
}

void GetConvolutionBackwardDataAlgorithm_v7(Handle& /*handle*/, FilterArg filterDesc, TensorArg diffDesc,
                                            const ConvolutionDescriptor& convDesc, TensorArg gradDesc,
                                            int requestedAlgoCount, int& returnedAlgoCount,
                                            cudnnConvolutionBwdDataAlgoPerf_t& perfResults) {
  Ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults)
      .fill(convDesc.problem(kData, gradDesc, filterDesc, diffDesc));
}

void GetConvolutionBackwardFilterAlgorithm_v7(Handle& /*handle*/, TensorArg srcDesc, TensorArg diffDesc,
                                              const ConvolutionDescriptor& convDesc, FilterArg gradDesc,
                                              int requestedAlgoCount, int& returnedAlgoCount,
                                              cudnnConvolutionBwdFilterAlgoPerf_t& perfResults) {
  Ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults)
      .fill(convDesc.problem(kFilter, srcDesc, gradDesc, diffDesc));
}

void FindConvolutionForwardAlgorithm(Handle& handle, TensorArg xDesc, FilterArg wDesc,
                                     const ConvolutionDescriptor& convDesc, TensorArg yDesc,
                                     int requestedAlgoCount, int& returnedAlgoCount,
                                     cudnnConvolutionFwdAlgoPerf_t& perfResults) {
  const Ranking ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults);
  const ConvProblem problem = convDesc.problem(kForward, xDesc, wDesc, yDesc);
  ranking.fill(problem, timed_on_zeros(handle, problem));
}

void FindConvolutionBackwardDataAlgorithm(Handle& handle, FilterArg wDesc, TensorArg dyDesc,
                                          const ConvolutionDescriptor& convDesc, TensorArg dxDesc,
                                          int requestedAlgoCount, int& returnedAlgoCount,
                                          cudnnConvolutionBwdDataAlgoPerf_t& perfResults) {
  const Ranking ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults);
  const ConvProblem problem = convDesc.problem(kData, dxDesc, wDesc, dyDesc);
  ranking.fill(problem, timed_on_zeros(handle, problem));
}

void FindConvolutionBackwardFilterAlgorithm(Handle& handle, TensorArg xDesc, TensorArg dyDesc,
                                            const ConvolutionDescriptor& convDesc, FilterArg dwDesc,
                                            int requestedAlgoCount, int& returnedAlgoCount,
                                            cudnnConvolutionBwdFilterAlgoPerf_t& perfResults) {
  const Ranking ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults);
  const ConvProblem problem = convDesc.problem(kFilter, xDesc, dwDesc, dyDesc);
  ranking.fill(problem, timed_on_zeros(handle, problem));
}

void FindConvolutionForwardAlgorithmEx(Handle& handle, TensorArg xDesc, In x, FilterArg wDesc, In w,
                                       const ConvolutionDescriptor& convDesc, TensorArg yDesc, Out y,
                                       int requestedAlgoCount, int& returnedAlgoCount,
                                       cudnnConvolutionFwdAlgoPerf_t& perfResults, void* /*workSpace*/,
                                       size_t /*workSpaceSizeInBytes*/) {
  const Ranking ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults);
  const ConvProblem problem = convDesc.problem(kForward, xDesc, wDesc, yDesc);
  ranking.fill(problem, timed(handle, problem, x, w, y));
}

void FindConvolutionBackwardDataAlgorithmEx(Handle& handle, FilterArg wDesc, In w, TensorArg dyDesc, In dy,
                                            const ConvolutionDescriptor& convDesc, TensorArg dxDesc, Out dx,
                                            int requestedAlgoCount, int& returnedAlgoCount,
                                            cudnnConvolutionBwdDataAlgoPerf_t& perfResults,
                                            void* /*workSpace*/, size_t /*workSpaceSizeInBytes*/) {
  const Ranking ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults);
  const ConvProblem problem = convDesc.problem(kData, dxDesc, wDesc, dyDesc);
  ranking.fill(problem, timed(handle, problem, dx, w, dy));
}

void FindConvolutionBackwardFilterAlgorithmEx(Handle& handle, TensorArg xDesc, In x, TensorArg dyDesc, In y,
                                              const ConvolutionDescriptor& convDesc, FilterArg dwDesc, Out dw,
                                              int requestedAlgoCount, int& returnedAlgoCount,
                                              cudnnConvolutionBwdFilterAlgoPerf_t& perfResults,
                                              void* /*workSpace*/, size_t /*workSpaceSizeInBytes*/) {
  const Ranking ranking(convDesc, requestedAlgoCount, returnedAlgoCount, perfResults);
  const ConvProblem problem = convDesc.problem(kFilter, xDesc, dwDesc, dyDesc);
  ranking.fill(problem, timed(handle, problem, x, dw, y));
}

}  // namespace api
}  // namespace zdnn
