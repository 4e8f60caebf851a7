// cuBLAS handles, which frameworks create and configure whether or not they go on to multiply anything.

#include <utility>

#include "hostcuda/cublas_status.hpp"
#include "hostcuda/refusal.hpp"

namespace zdnn::hostcuda {
namespace {

struct Handle {
  void* stream = nullptr;
  int math_mode = 0;
  int pointer_mode = 0;
};

// The original cuBLAS API has no status results, and reports through cublasGetError.
thread_local BlasStatus last_status = kBlasSuccess;

template <typename T>
BlasStatus set(Handle* handle, T Handle::* field, T value) {
  if (!handle) return kBlasNotInitialized;
  handle->*field = value;
  return kBlasSuccess;
}

template <typename T>
BlasStatus get(const Handle* handle, T Handle::* field, T* value) {
  if (!handle) return kBlasNotInitialized;
  if (!value) return kBlasInvalidValue;
  *value = handle->*field;
  return kBlasSuccess;
}

}  // namespace

extern "C" {

int refuse_call(const char* function) {
  explain_refusal("called", function, kNoCublas);
  return last_status = kBlasNotSupported;
}

BlasStatus cublasGetError() { return std::exchange(last_status, kBlasSuccess); }
const char* cublasGetStatusName(int status) { return blas_status_name(status); }
const char* cublasGetStatusString(int status) { return blas_status_name(status); }
size_t cublasGetCudartVersion() { return kBlasRuntimeVersion; }

BlasStatus cublasGetVersion_v2(Handle*, int* version) {
  if (!version) return kBlasInvalidValue;
  *version = kBlasVersion;
  return kBlasSuccess;
}

BlasStatus cublasCreate_v2(Handle** handle) {
  if (!handle) return kBlasInvalidValue;
  *handle = new Handle;
  return kBlasSuccess;
}

BlasStatus cublasDestroy_v2(Handle* handle) {
  if (!handle) return kBlasNotInitialized;
  delete handle;
  return kBlasSuccess;
}

BlasStatus cublasSetStream_v2(Handle* handle, void* stream) { return set(handle, &Handle::stream, stream); }
BlasStatus cublasGetStream_v2(Handle* handle, void** stream) { return get(handle, &Handle::stream, stream); }
BlasStatus cublasSetMathMode(Handle* handle, int mode) { return set(handle, &Handle::math_mode, mode); }
BlasStatus cublasGetMathMode(Handle* handle, int* mode) { return get(handle, &Handle::math_mode, mode); }
BlasStatus cublasSetPointerMode_v2(Handle* handle, int mode) {
  return set(handle, &Handle::pointer_mode, mode);
}
BlasStatus cublasGetPointerMode_v2(Handle* handle, int* mode) {
  return get(handle, &Handle::pointer_mode, mode);
}
BlasStatus cublasSetWorkspace_v2(Handle* handle, void*, size_t) {
  return handle ? kBlasSuccess : kBlasNotInitialized;
}

}  // extern "C"
}  // namespace zdnn::hostcuda
