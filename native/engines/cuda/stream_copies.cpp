#include "engines/cuda/stream_copies.hpp"

#include "base/layout.hpp"
#include "base/status.hpp"

namespace zdnn {
namespace {

void refuse_capture(const CudaDriver& driver, void* stream, bool must_answer) {
  ZDNN_SUPPORTED(!driver.is_capturing(stream, must_answer),
                 "the handle's stream is being captured into a CUDA graph, and this call is computed outside "
                 "the CUDA device, which a graph cannot record; turn CUDA graphs off");
}

}  // namespace

void wait_for_cuda_stream(void* stream) {
  const CudaDriver* driver = find_cuda_driver();
  if (!driver) return;
  refuse_capture(*driver, stream, false);
  // ZLUDA 2 refuses the call, and needs none: all its work is synchronous.
  const CudaDriver::Result result = driver->stream_synchronize(stream);
  if (!CudaDriver::has_no_answer(result)) check_cuda(result, "cuStreamSynchronize");
}

CopyQueue* StreamCopies::claim(std::vector<Transfer>& transfers, Mirror& mirror) {
  const void* known = nullptr;
  for (Transfer& transfer : transfers) {
    const CudaDriver::Memory memory = driver_.memory_of(transfer.pointer);
    if (memory != CudaDriver::Memory::unknown) known = transfer.pointer;
    if (memory == CudaDriver::Memory::device) mirror.add(transfer);
  }
  if (known) driver_.ensure_context(known);
  refuse_capture(driver_, stream_, known);
  return known ? this : nullptr;
}

void StreamCopies::copy(void* to, const void* from, int64_t bytes, Direction direction) {
  if (direction == Direction::to_host)
    return check_cuda(driver_.memcpy_to_host_async(to, from, bytes, stream_), "cuMemcpyDtoHAsync");
  check_cuda(driver_.memcpy_to_device_async(to, from, bytes, stream_), "cuMemcpyHtoDAsync");
}

void StreamCopies::wait() { check_cuda(driver_.stream_synchronize(stream_), "cuStreamSynchronize"); }

// Pinned memory ends with the context in which it was allocated.
bool StreamCopies::has_pinned_memory() const {
  return pinned_ && (pinned_id_ == 0 || driver_.buffer_id(pinned_) == pinned_id_);
}

char* StreamCopies::host_scratch(int64_t bytes) {
  if (bytes == 0 || (bytes <= capacity_ && has_pinned_memory())) return static_cast<char*>(pinned_);
  // Pinning is slow, so leave room for a somewhat larger call.
  const int64_t size = round_up(bytes + bytes / 8, 1 << 20);
  constexpr unsigned kPortable = 1;
  release();
  void* pinned = nullptr;
  const CudaDriver::Result result = driver_.mem_host_alloc(&pinned, size, kPortable);
  ZDNN_CHECK(result == 0, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED, "cuMemHostAlloc of ", size,
             " bytes for staging failed with CUDA error ", result);
  pinned_ = pinned;
  pinned_id_ = driver_.buffer_id(pinned);
  capacity_ = size;
  return static_cast<char*>(pinned_);
}

void StreamCopies::release() {
  if (has_pinned_memory()) {
    const RelaxedCapture relaxed(driver_);
    driver_.mem_free_host(pinned_);  // Fails harmlessly when the driver has already shut down.
  }
  pinned_ = nullptr;
  capacity_ = 0;
}

}  // namespace zdnn
