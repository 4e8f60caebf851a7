// A cuFFT that only lets programs load: ONNX Runtime for CUDA 11 and 12 links it, whatever the model.

#include "hostcuda/refusal.hpp"

extern "C" int refuse_call(const char* function) {
  constexpr int kFftNotSupported = 16;
  zdnn::hostcuda::explain_refusal("called", function, "has no cuFFT");
  return kFftNotSupported;
}
