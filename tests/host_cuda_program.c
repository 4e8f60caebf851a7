/* Drives the host-memory CUDA runtime and driver. It declares what it calls, so it needs no toolkit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kInvalidValue = 1, kOutOfMemory = 2, kInvalidDevice = 101, kInvalidHandle = 400, kNotSupported = 801 };
enum { kToDevice = 1, kToHost = 2 };

#if CUDA_MAJOR == 12
#define cudaGetDeviceProperties cudaGetDeviceProperties_v2
enum { kPropertiesSize = 1032, kMultiprocessorsOffset = 388 };
#elif CUDA_MAJOR == 11
enum { kPropertiesSize = 728, kMultiprocessorsOffset = 388 };
#else
enum { kPropertiesSize = 1008, kMultiprocessorsOffset = 384 };
#endif

int cudaRuntimeGetVersion(int*), cudaGetDeviceCount(int*), cudaSetDevice(int), cudaGetLastError(void);
int cudaGetDeviceProperties(void*, int), cudaDeviceGetAttribute(int*, int, int);
int cudaMalloc(char**, size_t), cudaMallocHost(char**, size_t), cudaFree(void*), cudaFreeHost(void*);
int cudaMemcpy(void*, const void*, size_t, int), cudaMemset(void*, int, size_t);
int cudaMemcpyAsync_ptsz(void*, const void*, size_t, int, void*);
int cudaMemcpy2D(void*, size_t, const void*, size_t, size_t, size_t, int);
int cudaPointerGetAttributes(void*, const void*), cudaHostRegister(void*, size_t, int),
    cudaHostUnregister(void*);
int cudaStreamCreate(void**), cudaStreamDestroy(void*), cudaStreamBeginCapture(void*, int);
int cudaStreamEndCapture(void*, void**), cudaGraphInstantiate(void**, void*, unsigned long long);
int cudaEventCreate(void**), cudaEventRecord(void*, void*), cudaEventElapsedTime(float*, void*, void*);
int cudaLaunchHostFunc(void*, void (*)(void*), void*), cudaLaunchKernel(const void*);
int cudaGetDriverEntryPointByVersion(const char*, void*, int, unsigned long long, int*);
void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFunction(void**, const void*, const char*, const char*);
int cudaDeviceSynchronize(void), cudaStreamSynchronize(void*), cudaStreamQuery(void*),
    cudaEventSynchronize(void*);
int cublasCreate_v2(void**), cublasStrsm_v2(void*);
int cublasSdot_v2(void*, int, const float*, int, const float*, int, float*);

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static int memory_type(const void* address) {
  int attributes[32];
  EXPECT(cudaPointerGetAttributes(attributes, address) == 0);
  return attributes[0];
}

static void device(void) {
  int number, properties[300];
  EXPECT(cudaRuntimeGetVersion(&number) == 0 && number / 1000 == CUDA_MAJOR);
  EXPECT(cudaGetDeviceCount(&number) == 0 && number == 1);
  EXPECT(cudaSetDevice(1) == kInvalidDevice && cudaGetLastError() == kInvalidDevice && !cudaGetLastError());

  memset(properties, -1, sizeof properties);
  EXPECT(cudaGetDeviceProperties(properties, 0) == 0 && strcmp((char*)properties, "zdnn host memory") == 0);
  EXPECT(cudaDeviceGetAttribute(&number, 16, 0) == 0 && number == properties[kMultiprocessorsOffset / 4]);
  printf("%d.%d", properties[90], properties[91]);
  EXPECT(properties[kPropertiesSize / 4 - 1] == 0 && properties[kPropertiesSize / 4] == -1);
}

static void memory(void) {
  char *on_device, *pinned, text[8] = "";
  EXPECT(cudaMalloc(&on_device, 0) == 0 && !on_device);
  EXPECT(cudaMalloc(&on_device, (size_t)1 << 60) == kOutOfMemory);
  EXPECT(cudaMalloc(&on_device, 7) == 0 && (size_t)on_device % 256 == 0 && cudaMallocHost(&pinned, 7) == 0);
  EXPECT(memory_type(on_device + 6) == 2 && memory_type(pinned) == 1 && memory_type(text) == 0);

  EXPECT(cudaMemcpyAsync_ptsz(on_device, "abcdef", 7, kToDevice, NULL) == 0);
  EXPECT(cudaMemset(on_device + 1, '-', 1) == 0);
  EXPECT(cudaMemcpy2D(text, 2, on_device, 3, 2, 2, kToHost) == 0 && strcmp(text, "a-de") == 0);
  EXPECT(cudaMemcpy(text, on_device + 1, 7, kToHost) == kInvalidValue);
  EXPECT(cudaHostRegister(text, 8, 0) == 0 && memory_type(text) == 1 &&
         cudaHostRegister(text + 4, 1, 0) != 0);
  EXPECT(cudaHostUnregister(text) == 0 && memory_type(text) == 0);

  int (*driver_free)(void*);
  EXPECT(cudaGetDriverEntryPointByVersion("cuMemFree", &driver_free, 12000, 0, NULL) == 0);
  EXPECT(cudaFree(pinned) == kInvalidValue && cudaFreeHost(pinned) == 0);
  EXPECT(driver_free(on_device) == 0 && cudaFree(on_device) == kInvalidValue);
}

static void set_flag(void* flag) { *(int*)flag = 1; }

static void streams(void) {
  void *stream, *start, *end;
  int ran = 0;
  float milliseconds = -1;
  EXPECT(cudaStreamCreate(&stream) == 0 && cudaEventCreate(&start) == 0 && cudaEventCreate(&end) == 0);
  EXPECT(cudaEventRecord(start, stream) == 0 && cudaLaunchHostFunc(stream, set_flag, &ran) == 0 && ran);
  EXPECT(cudaEventElapsedTime(&milliseconds, start, end) == kInvalidHandle);
  EXPECT(cudaEventRecord(end, stream) == 0 && cudaEventElapsedTime(&milliseconds, start, end) == 0);
  EXPECT(milliseconds >= 0 && cudaStreamDestroy(stream) == 0);
}

static void capture(void) {
  void *stream, *graph, *executable;
  char text[] = "old";
  EXPECT(cudaStreamCreate(&stream) == 0 && cudaStreamBeginCapture(stream, 0) == 0);
  EXPECT(cudaMemcpyAsync_ptsz(text, "new", 4, kToHost, stream) == 0 && strcmp(text, "old") == 0);
  EXPECT(cudaStreamEndCapture(stream, &graph) == 0 && cudaStreamEndCapture(stream, &graph) != 0);
  EXPECT(cudaGraphInstantiate(&executable, graph, 0) == kNotSupported);
}

/* Each revision of a driver function has its own arguments. */
static void driver_revisions(void) {
  int (*old_revision)(void*, void**, void**), (*new_revision)(void*, void**, void**);
  void *context = NULL, *green_context = &context;
  EXPECT(cudaGetDriverEntryPointByVersion("cuStreamGetCtx", &old_revision, 12040, 0, NULL) == 0);
  EXPECT(cudaGetDriverEntryPointByVersion("cuStreamGetCtx", &new_revision, 12050, 0, NULL) == 0);
  EXPECT(old_revision(NULL, &context, &green_context) == 0 && context && green_context);
  EXPECT(new_revision(NULL, &context, &green_context) == 0 && context && !green_context);
}

/* A refused call leaves the context usable. A dropped kernel does not, even once its error has been read. */
static void refusals(void) {
  static char kernel;
  void *blas, *event;
  char* on_device;
  float x = 3, square = 0;
  EXPECT(cublasCreate_v2(&blas) == 0 && cublasStrsm_v2(blas) == 15);
  EXPECT(cublasSdot_v2(blas, 1, &x, 1, &x, 1, &square) == 0 && square == 9);
  EXPECT(cudaDeviceSynchronize() == 0 && cudaMalloc(&on_device, 4) == 0 && cudaEventCreate(&event) == 0);

  __cudaRegisterFunction(__cudaRegisterFatBinary(NULL), &kernel, "_Z5scalePf", "_Z5scalePf");
  for (int i = 0; i < 2; ++i) EXPECT(cudaLaunchKernel(&kernel) == kNotSupported);
  for (int i = 0; i < 2; ++i) EXPECT(cudaGetLastError() == kNotSupported);
  EXPECT(cudaDeviceSynchronize() == kNotSupported && cudaEventSynchronize(event) == kNotSupported);
  EXPECT(cudaStreamSynchronize(NULL) == kNotSupported && cudaStreamQuery(NULL) == kNotSupported);
  EXPECT(cudaMemcpy(&x, on_device, 4, kToHost) == kNotSupported &&
         cudaMemset(on_device, 0, 4) == kNotSupported);
  EXPECT(cublasSdot_v2(blas, 1, &x, 1, &x, 1, &square) == 13 && cudaFree(on_device) == 0);
}

int main(void) {
  device();
  memory();
  streams();
  capture();
  driver_revisions();
  refusals();
  return 0;
}
