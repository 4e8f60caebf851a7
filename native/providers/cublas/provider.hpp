// Large matrix products on the process's cuBLAS. Under ZLUDA that is the only way to AMD's matrix units in
// f16.
#pragma once

#include "providers/gpu/device.hpp"

namespace zdnn::cublas {

// The provider's steps run on such a queue, of a KernelEngine.
class BlasQueue : public gpu::KernelQueue {
 public:
  // A cuBLAS handle on this queue's stream, which no other thread uses meanwhile.
  virtual void* blas_handle() = 0;
};

// For a process in which find_library() gives one.
const Provider& provider();

}  // namespace zdnn::cublas
