/* Loads the library, convolves on several threads and unloads it: three times, then in a forked child. */
#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name, ...) \
  if (((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__) != CUDNN_STATUS_SUCCESS) exit(1)

enum { kChannels = 8, kSide = 128, kCount = kChannels * kSide * kSide };
static float x[kCount], w[kChannels * kChannels], y[kCount];

static void convolve(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t image;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t conv;
  const float one = 1, zero = 0;
  y[kCount - 1] = 0;
  CALL(cudnnCreate, &handle);
  CALL(cudnnCreateTensorDescriptor, &image);
  CALL(cudnnCreateFilterDescriptor, &filter);
  CALL(cudnnCreateConvolutionDescriptor, &conv);
  CALL(cudnnSetTensor4dDescriptor, image, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, kChannels, kSide, kSide);
  CALL(cudnnSetFilter4dDescriptor, filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, kChannels, kChannels, 1, 1);
  CALL(cudnnSetConvolution2dDescriptor, conv, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  CALL(cudnnConvolutionForward, handle, &one, image, x, filter, w, conv, 1, NULL, 0, &zero, image, y);
  CALL(cudnnDestroyConvolutionDescriptor, conv);
  CALL(cudnnDestroyFilterDescriptor, filter);
  CALL(cudnnDestroyTensorDescriptor, image);
  CALL(cudnnDestroy, handle);
  if (dlclose(library) != 0) exit(1);
  usleep(20000); /* OpenMP's workers are still there, and need their code. */
  printf("%g\n", y[kCount - 1]);
  fflush(stdout);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (int i = 0; i < kCount; ++i) x[i] = w[i % (kChannels * kChannels)] = 1;
  for (int round = 0; round < 3; ++round) convolve(argv[1]);
  if (fork() == 0) {
    alarm(100);
    convolve(argv[1]);
    return 0;
  }
  int status;
  return wait(&status) < 0 || status != 0;
}
