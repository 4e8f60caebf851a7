// cuBLAS handles and their settings.

#include "hostcuda/blas/handle.hpp"

namespace zdnn::hostcuda::blas {
namespace {

template <typename T>
Status set(Handle* handle, T Handle::* field, T value) {
  if (!handle) return kNotInitialized;
  handle->*field = value;
  return kSuccess;
}

template <typename T>
Status get(const Handle* handle, T Handle::* field, T* value) {
  return handle ? answer(value, handle->*field) : kNotInitialized;
}

}  // namespace

extern "C" {

Status cublasGetError() { return take_last_status(); }
const char* cublasGetStatusName(int status) { return status_name(status); }
const char* cublasGetStatusString(int status) { return status_name(status); }

Status cublasCreate_v2(Handle** handle) { return handle ? answer(handle, new Handle) : kInvalidValue; }

Status cublasDestroy_v2(Handle* handle) {
  if (!handle) return kNotInitialized;
  delete handle;
  return kSuccess;
}

Status cublasSetStream_v2(Handle* handle, Stream* stream) { return set(handle, &Handle::stream, stream); }
Status cublasGetStream_v2(Handle* handle, Stream** stream) { return get(handle, &Handle::stream, stream); }
Status cublasSetMathMode(Handle* handle, int mode) { return set(handle, &Handle::math_mode, mode); }
Status cublasGetMathMode(Handle* handle, int* mode) { return get(handle, &Handle::math_mode, mode); }
Status cublasSetPointerMode_v2(Handle* handle, int mode) { return set(handle, &Handle::pointer_mode, mode); }
Status cublasGetPointerMode_v2(Handle* handle, int* mode) { return get(handle, &Handle::pointer_mode, mode); }
Status cublasSetAtomicsMode(Handle* handle, int mode) { return set(handle, &Handle::atomics_mode, mode); }
Status cublasGetAtomicsMode(Handle* handle, int* mode) { return get(handle, &Handle::atomics_mode, mode); }
Status cublasSetSmCountTarget(Handle* handle, int count) {
  return set(handle, &Handle::multiprocessors, count);
}
Status cublasGetSmCountTarget(Handle* handle, int* count) {
  return get(handle, &Handle::multiprocessors, count);
}
Status cublasSetWorkspace_v2(Handle* handle, void*, size_t) { return handle ? kSuccess : kNotInitialized; }

}  // extern "C"
}  // namespace zdnn::hostcuda::blas
