// The calls of cuBLASLt whose answer depends on the library's version.

#include "hostcuda/blas/status.hpp"

namespace zdnn::hostcuda::blas {

extern "C" {

size_t cublasLtGetCudartVersion() { return LIBRARY_MAJOR * 1000; }
size_t cublasLtGetVersion() { return LIBRARY_MAJOR * 10000; }
Status cublasLtGetProperty(int part, int* value) { return answer_version_part(part, LIBRARY_MAJOR, value); }

}  // extern "C"
}  // namespace zdnn::hostcuda::blas
