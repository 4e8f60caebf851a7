// The CUDA driver that the program has loaded, if any: NVIDIA's or ZLUDA. zdnn never loads one itself, and
// uses only calls that ZLUDA has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace zdnn {

struct CudaDriver {
  using Result = int;
  using Address = uintptr_t;

  Result (*pointer_get_attribute)(void* value, int attribute, Address pointer);
  Result (*mem_host_alloc)(void** pointer, size_t bytes, unsigned flags);
  Result (*mem_free_host)(void* pointer);
  Result (*memcpy_to_host_async)(void* destination, Address source, size_t bytes, void* stream);
  Result (*memcpy_to_device_async)(Address destination, const void* source, size_t bytes, void* stream);
  Result (*stream_synchronize)(void* stream);
  Result (*stream_is_capturing)(void* stream, int* status);
  // These may be NULL.
  Result (*ctx_get_current)(void** context);
  Result (*ctx_get_device)(int* ordinal);
  Result (*ctx_set_current)(void* context);
  Result (*device_primary_ctx_retain)(void** context, int device);
  // The driver of `zdnn run --host-cuda`. Nothing needs staging, but its streams can be captured.
  bool has_only_host_memory;

  // Whether `result` only says that the driver is not in use, or lacks the call.
  static bool has_no_answer(Result result);

  enum class Memory { unknown, pinned, device };
  Memory memory_of(const void* pointer) const;

  // A thread that has made no CUDA call has no context. This gives it that of `pointer`, as the CUDA runtime
  // under NVIDIA's cuDNN would.
  void ensure_context(const void* pointer) const;
};

// NULL while the process has no driver. One may arrive at any time, so ask on each call; that is cheap.
const CudaDriver* find_cuda_driver();

// Throws unless `result` is success.
void check_cuda(CudaDriver::Result result, const char* call);

}  // namespace zdnn
