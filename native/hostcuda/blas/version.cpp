// The calls of cuBLAS whose answer depends on the library's version.

#include "hostcuda/blas/status.hpp"

namespace zdnn::hostcuda::blas {

extern "C" {

size_t cublasGetCudartVersion() { return LIBRARY_MAJOR * 1000; }
Status cublasGetVersion_v2(void*, int* version) { return answer(version, LIBRARY_MAJOR * 10000); }
Status cublasGetProperty(int part, int* value) { return answer_version_part(part, LIBRARY_MAJOR, value); }

}  // extern "C"
}  // namespace zdnn::hostcuda::blas
