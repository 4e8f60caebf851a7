// What cuBLAS and cuBLASLt have in common.
#pragma once

#include <cstddef>

namespace zdnn::hostcuda {

enum BlasStatus : int {
  kBlasSuccess = 0,
  kBlasNotInitialized = 1,
  kBlasInvalidValue = 7,
  kBlasNotSupported = 15,
};

constexpr size_t kBlasVersion = LIBRARY_MAJOR * 10000;
constexpr size_t kBlasRuntimeVersion = LIBRARY_MAJOR * 1000;

inline const char* blas_status_name(int status) {
  switch (status) {
    case kBlasSuccess: return "CUBLAS_STATUS_SUCCESS";
    case kBlasNotInitialized: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case kBlasInvalidValue: return "CUBLAS_STATUS_INVALID_VALUE";
    case kBlasNotSupported: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "CUBLAS_STATUS_INTERNAL_ERROR";
  }
}

}  // namespace zdnn::hostcuda
