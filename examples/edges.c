/* Finds the vertical edges of a small image with a cuDNN convolution. It compiles against zdnn's cudnn.h or
 * NVIDIA's:
 *
 *   cc examples/edges.c -I"$(zdnn path --include)" -L"$(zdnn path)" -lcudnn -o edges
 *   zdnn run -- ./edges
 *
 * zdnn accepts ordinary host memory, so the program needs nothing else from CUDA.
 */
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSize = 8, kOutputSize = kSize - 2 };

static void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  fprintf(stderr, "%s failed: %s\n", call, cudnnGetErrorString(status));
  exit(EXIT_FAILURE);
}

#define CHECK(function, ...) check(function(__VA_ARGS__), #function)

static cudnnTensorDescriptor_t describe_image(int size) {
  cudnnTensorDescriptor_t descriptor;
  CHECK(cudnnCreateTensorDescriptor, &descriptor);
  CHECK(cudnnSetTensor4dDescriptor, descriptor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, size, size);
  return descriptor;
}

static void find_edges(cudnnHandle_t handle, const float* image, float* edges) {
  static const float sobel[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
  const float one = 1, zero = 0;
  cudnnTensorDescriptor_t x = describe_image(kSize), y = describe_image(kOutputSize);

  cudnnFilterDescriptor_t w;
  CHECK(cudnnCreateFilterDescriptor, &w);
  CHECK(cudnnSetFilter4dDescriptor, w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 3, 3);

  cudnnConvolutionDescriptor_t convolution;
  CHECK(cudnnCreateConvolutionDescriptor, &convolution);
  CHECK(cudnnSetConvolution2dDescriptor, convolution, /* padding */ 0, 0, /* stride */ 1, 1,
        /* dilation */ 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);

  cudnnConvolutionFwdAlgoPerf_t best;
  int found;
  CHECK(cudnnGetConvolutionForwardAlgorithm_v7, handle, x, w, convolution, y, 1, &found, &best);
  void* workspace = malloc(best.memory);
  CHECK(cudnnConvolutionForward, handle, &one, x, image, w, sobel, convolution, best.algo, workspace,
        best.memory, &zero, y, edges);

  free(workspace);
  CHECK(cudnnDestroyConvolutionDescriptor, convolution);
  CHECK(cudnnDestroyFilterDescriptor, w);
  CHECK(cudnnDestroyTensorDescriptor, y);
  CHECK(cudnnDestroyTensorDescriptor, x);
}

int main(void) {
  float image[kSize][kSize] = {{0}};
  float edges[kOutputSize][kOutputSize];
  for (int row = 2; row < 6; ++row) {
    for (int column = 2; column < 6; ++column) image[row][column] = 1;
  }

  cudnnHandle_t handle;
  CHECK(cudnnCreate, &handle);
  find_edges(handle, &image[0][0], &edges[0][0]);
  CHECK(cudnnDestroy, handle);

  printf("The vertical edges of a bright square, by cuDNN %zu:\n", cudnnGetVersion());
  for (int row = 0; row < kOutputSize; ++row) {
    for (int column = 0; column < kOutputSize; ++column) printf("%4.0f", edges[row][column] + 0.0);
    printf("\n");
  }
  return 0;
}
