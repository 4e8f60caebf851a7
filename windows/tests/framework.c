// Imports cuDNN by name, as PyTorch's torch_cuda.dll does.
#include <cudnn.h>

__declspec(dllexport) size_t cudnn_version(void) { return cudnnGetVersion(); }
