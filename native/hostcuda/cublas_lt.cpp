// cuBLASLt handles, which frameworks create whether or not they go on to multiply anything.

#include "hostcuda/cublas_status.hpp"
#include "hostcuda/refusal.hpp"

namespace zdnn::hostcuda {

extern "C" {

int refuse_call(const char* function) {
  explain_refusal("called", function, kNoCublas);
  return kBlasNotSupported;
}

const char* cublasLtGetStatusName(int status) { return blas_status_name(status); }
const char* cublasLtGetStatusString(int status) { return blas_status_name(status); }
size_t cublasLtGetVersion() { return kBlasVersion; }
size_t cublasLtGetCudartVersion() { return kBlasRuntimeVersion; }

BlasStatus cublasLtCreate(void** handle) {
  static char stateless_handle;
  if (!handle) return kBlasInvalidValue;
  *handle = &stateless_handle;
  return kBlasSuccess;
}

BlasStatus cublasLtDestroy(void* handle) { return handle ? kBlasSuccess : kBlasNotInitialized; }

}  // extern "C"
}  // namespace zdnn::hostcuda
