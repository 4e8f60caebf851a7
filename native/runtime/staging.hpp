// Brings memory that a CUDA driver owns to the host and back, around a whole plan.
#pragma once

#include <vector>

#include "base/function_ref.hpp"
#include "runtime/cuda_driver.hpp"

namespace zdnn {

// One of the caller's buffers.
struct Transfer {
  char* pointer;
  int64_t bytes;
  bool download;  // Its old contents matter: they are read, or the writes leave gaps.
  bool upload;
};

class CudaStaging {
 public:
  CudaStaging() = default;
  CudaStaging(const CudaStaging&) = delete;
  CudaStaging& operator=(const CudaStaging&) = delete;
  ~CudaStaging();

  // Waits for `stream`, points each transfer in device memory at a host copy, calls `compute` and copies the
  // results back. Buffers that overlap on the device overlap in the same way on the host.
  void run(const CudaDriver& driver, void* stream, std::vector<Transfer>& transfers,
           FunctionRef<void()> compute);

 private:
  char* reserve(const CudaDriver& driver, int64_t bytes);
  void release();

  const CudaDriver* owner_ = nullptr;
  void* pinned_ = nullptr;
  int64_t capacity_ = 0;
};

}  // namespace zdnn
