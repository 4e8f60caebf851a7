// A DLL that computes with cuDNN wherever Windows calls it with the loader's lock held, as a framework's
// static constructors and destructors would.
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { kChannels = 64, kSide = 48, kElements = kChannels * kSide * kSide };

// A pointwise convolution, which oneDNN computes, and a softmax, which zdnn does. Both are worth many
// threads. 1 if the results are right, 0 if not, and -1 if there is no handle to be had.
__declspec(dllexport) int compute(void) {
  cudnnHandle_t handle;
  if (cudnnCreate(&handle)) return -1;
  float *x = malloc(kElements * sizeof *x), *y = calloc(kElements, sizeof *y), w[kChannels * kChannels];
  for (int i = 0; i < kElements; ++i) x[i] = i / kChannels % 7;
  for (int i = 0; i < kChannels * kChannels; ++i) w[i] = 1;
  const float one = 1, zero = 0;
  cudnnTensorDescriptor_t tensor;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t convolution;
  int failed = cudnnCreateTensorDescriptor(&tensor) || cudnnCreateFilterDescriptor(&filter) ||
               cudnnCreateConvolutionDescriptor(&convolution);
  if (failed) abort();
  failed =
      cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, kChannels, kSide, kSide) ||
      cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, kChannels, kChannels, 1, 1) ||
      cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                      CUDNN_DATA_FLOAT) ||
      cudnnConvolutionForward(handle, &one, tensor, x, filter, w, convolution,
                              CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, NULL, 0, &zero, tensor, y) ||
      cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, tensor, y, &zero,
                          tensor, x);
  for (int i = 0; i < kElements; ++i)
    failed |= y[i] != i / kChannels % 7 * kChannels || x[i] != 1.0f / kChannels;
  cudnnDestroyConvolutionDescriptor(convolution);
  cudnnDestroyFilterDescriptor(filter);
  cudnnDestroyTensorDescriptor(tensor);
  cudnnDestroy(handle);
  free(x);
  free(y);
  return !failed;
}

__declspec(dllexport) DWORD WINAPI compute_for_ever(void* unused) {
  (void)unused;
  while (compute() == 1) continue;
  abort();
}

// Says how it went at each event that the variable CLIENT_EVENTS names.
BOOL WINAPI DllMain(HINSTANCE library, DWORD event, void* is_exiting) {
  (void)library;
  const char* name = event == DLL_PROCESS_ATTACH   ? "load"
                     : event == DLL_THREAD_DETACH  ? "thread-end"
                     : event != DLL_PROCESS_DETACH ? "thread-start"
                     : is_exiting                  ? "exit"
                                                   : "free";
  char wanted[64] = "";
  GetEnvironmentVariableA("CLIENT_EVENTS", wanted, sizeof wanted);
  if (!strstr(wanted, name)) return TRUE;
  char reason[256], line[512];
  const int outcome = compute();
  cudnnGetLastErrorString(reason, sizeof reason);
  DWORD length = snprintf(line, sizeof line, "%s %s\n", name,
                          outcome < 0 ? reason
                          : outcome   ? "right"
                                      : "wrong");
  return WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), line, length, &length, NULL);
}
