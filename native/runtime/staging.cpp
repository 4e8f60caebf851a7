#include "runtime/staging.hpp"

#include <algorithm>

#include "base/layout.hpp"
#include "base/log.hpp"
#include "base/status.hpp"
#include "base/summary.hpp"

namespace zdnn {
namespace {

struct Staged {
  Transfer* transfer;
  CudaDriver::Address device;
  int64_t offset;  // In the pinned buffer.
};

// Lays the buffers out in pinned memory, and returns the bytes that they need.
int64_t place(std::vector<Staged>& buffers) {
  std::sort(buffers.begin(), buffers.end(),
            [](const Staged& a, const Staged& b) { return a.device < b.device; });
  constexpr int64_t kAlignment = 256;
  CudaDriver::Address device_end = 0;
  int64_t size = 0;
  for (Staged& buffer : buffers) {
    const bool overlaps = buffer.device < device_end;
    buffer.offset =
        overlaps ? size - static_cast<int64_t>(device_end - buffer.device) : round_up(size, kAlignment);
    size = std::max(size, buffer.offset + buffer.transfer->bytes);
    device_end = std::max(device_end, buffer.device + buffer.transfer->bytes);
  }
  return size;
}

void refuse_capture(const CudaDriver& driver, void* stream, bool must_answer) {
  int status = 0;
  const CudaDriver::Result result = driver.stream_is_capturing(stream, &status);
  constexpr CudaDriver::Result kWouldJoinCapture = 906, kNotSupported = 801;
  ZDNN_SUPPORTED(
      status == 0 && result != kWouldJoinCapture,
      "the handle's stream is being captured into a CUDA graph, and zdnn's work cannot be recorded in one; "
      "turn CUDA graphs off");
  if (must_answer && result != kNotSupported) check_cuda(result, "cuStreamIsCapturing");
}

}  // namespace

CudaStaging::~CudaStaging() { release(); }

void CudaStaging::run(const CudaDriver& driver, void* stream, std::vector<Transfer>& transfers,
                      FunctionRef<void()> compute) {
  std::vector<Staged> staged;
  const void* known = nullptr;
  for (Transfer& transfer : transfers) {
    const CudaDriver::Memory memory = driver.memory_of(transfer.pointer);
    if (memory != CudaDriver::Memory::unknown) known = transfer.pointer;
    if (memory == CudaDriver::Memory::device) {
      staged.push_back({&transfer, reinterpret_cast<CudaDriver::Address>(transfer.pointer), 0});
    }
  }
  if (known) driver.ensure_context(known);
  refuse_capture(driver, stream, known);
  if (!known) return compute();

  char* const pinned = reserve(driver, place(staged));
  int64_t downloaded = 0, uploaded = 0;
  try {
    for (const auto& [transfer, device, offset] : staged) {
      transfer->pointer = pinned + offset;
      if (!transfer->download) continue;
      check_cuda(driver.memcpy_to_host_async(transfer->pointer, device, transfer->bytes, stream),
                 "cuMemcpyDtoHAsync");
      downloaded += transfer->bytes;
    }
    check_cuda(driver.stream_synchronize(stream), "cuStreamSynchronize");
    compute();
    for (const auto& [transfer, device, offset] : staged) {
      if (!transfer->upload) continue;
      check_cuda(driver.memcpy_to_device_async(device, transfer->pointer, transfer->bytes, stream),
                 "cuMemcpyHtoDAsync");
      uploaded += transfer->bytes;
    }
    // The next call may come on another stream, and reuses the pinned buffer.
    if (uploaded) check_cuda(driver.stream_synchronize(stream), "cuStreamSynchronize");
  } catch (...) {
    driver.stream_synchronize(stream);  // Copies that are under way must not outlive the call.
    throw;
  }
  summary::count_staging(downloaded, uploaded);
  ZDNN_TRACE("staged ", downloaded, " bytes down, ", uploaded, " bytes up");
}

char* CudaStaging::reserve(const CudaDriver& driver, int64_t bytes) {
  if (bytes > capacity_) {
    // Pinning is slow, so leave room for a somewhat larger call.
    const int64_t size = round_up(bytes + bytes / 8, 1 << 20);
    constexpr unsigned kPortable = 1;
    release();
    void* pinned = nullptr;
    const CudaDriver::Result result = driver.mem_host_alloc(&pinned, size, kPortable);
    ZDNN_CHECK(result == 0, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED, "cuMemHostAlloc of ", size,
               " bytes for staging failed with CUDA error ", result);
    owner_ = &driver;
    pinned_ = pinned;
    capacity_ = size;
  }
  return static_cast<char*>(pinned_);
}

void CudaStaging::release() {
  if (pinned_) owner_->mem_free_host(pinned_);  // Fails harmlessly when the driver has already shut down.
  pinned_ = nullptr;
  capacity_ = 0;
}

}  // namespace zdnn
