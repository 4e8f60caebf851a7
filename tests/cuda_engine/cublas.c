/* A cuBLAS for the emulated driver: the calls that zdnn makes, computed on the host from cuBLAS's documented
 * meaning. It takes f32, f64 and bf16, and refuses the arguments that cuBLAS would. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int cuStreamSynchronize(void* stream);
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes);
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes);

enum {
  kInvalidValue = 7,
  kNotSupported = 15,
  kF32 = 0,
  kF64 = 1,
  kBf16 = 14,
  kComputeF32 = 68,
  kComputeF64 = 70
};

typedef struct {
  void* stream;
  void* workspace;
} Handle;

int cublasCreate_v2(Handle** handle) { return !(*handle = calloc(1, sizeof(Handle))); }

int cublasSetMathMode(Handle* handle, int mode) {
  return handle && mode == 0 ? 0 : kNotSupported; /* As ZLUDA's. */
}

/* As in cuBLAS, this forgets the workspace. */
int cublasSetStream_v2(Handle* handle, void* stream) {
  *handle = (Handle){stream, NULL};
  return 0;
}

int cublasSetWorkspace_v2(Handle* handle, void* workspace, size_t bytes) {
  char last;
  handle->workspace = workspace;
  return (uintptr_t)workspace % 256 || cuMemcpyDtoH_v2(&last, (char*)workspace + bytes - 1, 1) ? kInvalidValue
                                                                                               : 0;
}

static size_t size_of(int type) { return type == kF64 ? 8 : type == kF32 ? 4 : 2; }

/* The elements of a column-major matrix, gaps included, as doubles. */
static double* fetched(const void* matrices, int type, long long first, size_t count) {
  char* bytes = malloc(count * size_of(type));
  double* values = malloc(count * sizeof(double));
  if (cuMemcpyDtoH_v2(bytes, (const char*)matrices + first * size_of(type), count * size_of(type))) abort();
  for (size_t i = 0; i < count; ++i) {
    float narrow = 0; /* A bf16 is the upper half of a float. */
    if (type != kF64) memcpy((char*)&narrow + 4 - size_of(type), bytes + i * size_of(type), size_of(type));
    values[i] = type == kF64 ? ((double*)bytes)[i] : narrow;
  }
  free(bytes);
  return values;
}

static void store_column(void* to, int type, const double* values, int count) {
  char* bytes = malloc(count * size_of(type));
  for (int i = 0; i < count; ++i) {
    const float narrow = values[i];
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    if (type == kBf16) bits = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    memcpy(bytes + i * size_of(type), type == kF64 ? (const void*)&values[i] : &bits, size_of(type));
  }
  if (cuMemcpyHtoD_v2(to, bytes, count * size_of(type))) abort();
  free(bytes);
}

static size_t span(int rows, int columns, int pitch) { return (size_t)(columns - 1) * pitch + rows; }

int cublasGemmStridedBatchedEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k,
                               const void* alpha, const void* a, int a_type, int lda, long long a_stride,
                               const void* b, int b_type, int ldb, long long b_stride, const void* beta,
                               void* c, int c_type, int ldc, long long c_stride, int batches,
                               int compute_type, int algorithm) {
  const int a_rows = transpose_a ? k : m, b_rows = transpose_b ? n : k;
  if (!handle->workspace || lda < a_rows || ldb < b_rows || ldc < m || algorithm != -1) return kInvalidValue;
  if (a_type != b_type || (c_type != a_type && c_type != kF32)) return kNotSupported;
  if (compute_type != (a_type == kF64 ? kComputeF64 : kComputeF32)) return kNotSupported;
  const double factor = a_type == kF64 ? *(const double*)alpha : *(const float*)alpha;
  const double keep = a_type == kF64 ? *(const double*)beta : *(const float*)beta;
  cuStreamSynchronize(handle->stream);
  for (int batch = 0; batch < batches; ++batch) {
    double* left = fetched(a, a_type, batch * a_stride, span(a_rows, transpose_a ? m : k, lda));
    double* right = fetched(b, b_type, batch * b_stride, span(b_rows, transpose_b ? k : n, ldb));
    double* sums = fetched(c, c_type, batch * c_stride, span(m, n, ldc));
    for (long j = 0; j < n; ++j) {
      double* column = sums + j * ldc;
      for (long i = 0; i < m; ++i) column[i] = keep == 0 ? 0 : keep * column[i];
      for (long l = 0; l < k; ++l) {
        const double scaled = factor * right[transpose_b ? j + l * ldb : l + j * ldb];
        for (long i = 0; i < m; ++i) column[i] += left[transpose_a ? l + i * lda : i + l * lda] * scaled;
      }
      store_column((char*)c + (batch * c_stride + j * ldc) * size_of(c_type), c_type, column, m);
    }
    free(left);
    free(right);
    free(sums);
  }
  return 0;
}
