// A program for MSVC's ABI, with no C library. Its exit status is the number of the first check that fails.
#include <cudnn.h>

int _fltused;

// These are the sizes that MSVC gives NVIDIA's declarations.
_Static_assert(sizeof(cudnnConvolutionFwdAlgoPerf_t) == 48 && sizeof(cudnnDebug_t) == 120, "layout");

__declspec(dllimport) void ExitProcess(unsigned status);

static int first_failure(void) {
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t tensor;
  cudnnActivationDescriptor_t clip;
  if (cudnnCreate(&handle) || cudnnCreateTensorDescriptor(&tensor) || cudnnCreateActivationDescriptor(&clip))
    return 1;
  // A failure is an exception inside the DLL, which must not reach these frames.
  if (cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, -3) !=
      CUDNN_STATUS_BAD_PARAM)
    return 2;
  if (cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 3)) return 3;
  if (cudnnSetActivationDescriptor(clip, CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_PROPAGATE_NAN, 2.5)) return 4;
  static float one = 1, zero = 0, x[] = {-1, 2, 3}, y[3];
  if (cudnnActivationForward(handle, clip, &one, tensor, x, &zero, tensor, y)) return 5;
  return y[0] == 0 && y[1] == 2 && y[2] == 2.5f ? 0 : 6;
}

void start(void) { ExitProcess(first_failure()); }
