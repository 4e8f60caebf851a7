#include "hostcuda/blas/status.hpp"

#include <utility>

#include "hostcuda/refusal.hpp"

namespace zdnn::hostcuda::blas {
namespace {

// The original cuBLAS API has no status results, and reports through cublasGetError.
thread_local Status last_status = kSuccess;

}  // namespace

const char* status_name(int status) {
  switch (status) {
    case kSuccess: return "CUBLAS_STATUS_SUCCESS";
    case kNotInitialized: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case kAllocationFailed: return "CUBLAS_STATUS_ALLOC_FAILED";
    case kInvalidValue: return "CUBLAS_STATUS_INVALID_VALUE";
    case kExecutionFailed: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case kNotSupported: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "CUBLAS_STATUS_INTERNAL_ERROR";
  }
}

Status report(const char* function, const Failure& failure) {
  explain_refusal("called", function, failure.limit.c_str());
  return last_status = failure.status;
}

Status take_last_status() { return std::exchange(last_status, kSuccess); }

extern "C" int refuse_call(const char* function) {
  return report(function, {kNotSupported, "has no cuBLAS beyond real matrix, vector and dot products"});
}

}  // namespace zdnn::hostcuda::blas
