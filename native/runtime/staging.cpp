#include "runtime/staging.hpp"

#include <algorithm>
#include <utility>

#include "base/layout.hpp"
#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/status.hpp"
#include "base/summary.hpp"

namespace zdnn {
namespace {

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

int64_t Mirror::place() {
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.home < b.home; });
  constexpr int64_t kAlignment = 256;
  char* home_end = nullptr;
  int64_t size = 0;
  for (Entry& entry : entries_) {
    overlapping_ |= entry.home < home_end;
    entry.offset = entry.home < home_end ? size - (home_end - entry.home) : round_up(size, kAlignment);
    size = std::max(size, entry.offset + entry.transfer->bytes);
    home_end = std::max(home_end, entry.home + entry.transfer->bytes);
  }
  return size;
}

int64_t Mirror::fetch(char* block, Copy copy) {
  block_ = block;
  for (const Entry& entry : entries_) entry.transfer->pointer = block + entry.offset;
  return fetch_more(0, copy);
}

int64_t Mirror::needed(const Entry& entry) const {
  const Transfer& transfer = *entry.transfer;
  if (!transfer.download) return 0;
  return overlapping_ ? transfer.bytes : std::min(transfer.needed, transfer.bytes);
}

int64_t Mirror::fetch_more(int64_t ahead, Copy copy) {
  int64_t copied = 0;
  for (Entry& entry : entries_) {
    const int64_t end =
        std::min(needed(entry) + std::min(ahead, entry.transfer->bytes), entry.transfer->bytes);
    if (!entry.transfer->download || end <= entry.fetched) continue;
    copy(block_ + entry.offset + entry.fetched, entry.home + entry.fetched, end - entry.fetched);
    copied += end - std::exchange(entry.fetched, end);
  }
  return copied;
}

bool Mirror::lacks_needed() const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [this](const Entry& entry) { return needed(entry) > entry.arrived; });
}

void Mirror::mark_arrived() {
  for (Entry& entry : entries_) entry.arrived = entry.fetched;
}

int64_t Mirror::send_up_to(Entry& entry, int64_t end, Copy copy) {
  if (entry.transfer->download) end = std::min(end, entry.fetched);
  if (!entry.transfer->upload || end <= entry.sent) return 0;
  copy(entry.home + entry.sent, block_ + entry.offset + entry.sent, end - entry.sent);
  return end - std::exchange(entry.sent, end);
}

int64_t Mirror::send_finished(Copy copy) {
  int64_t copied = 0;
  for (Entry& entry : entries_)
    copied += send_up_to(entry, overlapping_ ? 0 : entry.transfer->finished, copy);
  return copied;
}

int64_t Mirror::send_back(Copy copy) {
  int64_t copied = 0;
  for (Entry& entry : entries_) copied += send_up_to(entry, entry.transfer->bytes, copy);
  return copied;
}

void wait_for_cuda_stream(void* stream) {
  const CudaDriver* driver = find_cuda_driver();
  if (!driver) return;
  refuse_capture(*driver, stream, false);
  // ZLUDA 2 refuses the call, and needs none: all its work is synchronous.
  const CudaDriver::Result result = driver->stream_synchronize(stream);
  if (!CudaDriver::has_no_answer(result)) check_cuda(result, "cuStreamSynchronize");
}

CudaStaging::~CudaStaging() { release(); }

void CudaStaging::run(const CudaDriver& driver, void* stream, std::vector<Transfer>& transfers,
                      FunctionRef<void(Advance)> compute) {
  Mirror mirror;
  const void* known = nullptr;
  for (Transfer& transfer : transfers) {
    const CudaDriver::Memory memory = driver.memory_of(transfer.pointer);
    if (memory != CudaDriver::Memory::unknown) known = transfer.pointer;
    if (memory == CudaDriver::Memory::device) mirror.add(transfer);
  }
  if (known) driver.ensure_context(known);
  refuse_capture(driver, stream, known);
  if (!known) return compute([] {});

  char* const pinned = reserve(driver, mirror.place());
  int64_t downloaded = 0, uploaded = 0;
  const auto download = [&](void* to, const void* from, int64_t bytes) {
    check_cuda(driver.memcpy_to_host_async(to, reinterpret_cast<CudaDriver::Address>(from), bytes, stream),
               "cuMemcpyDtoHAsync");
  };
  const auto upload = [&](void* to, const void* from, int64_t bytes) {
    check_cuda(driver.memcpy_to_device_async(reinterpret_cast<CudaDriver::Address>(to), from, bytes, stream),
               "cuMemcpyHtoDAsync");
  };
  const auto wait_and_fetch_ahead = [&] {
    check_cuda(driver.stream_synchronize(stream), "cuStreamSynchronize");
    mirror.mark_arrived();
    downloaded += mirror.fetch_more(slab_bytes(), download);
  };
  try {
    downloaded += mirror.fetch(pinned, download);
    wait_and_fetch_ahead();
    compute([&] {
      if (mirror.lacks_needed()) {
        downloaded += mirror.fetch_more(0, download);
        wait_and_fetch_ahead();
      }
      uploaded += mirror.send_finished(upload);
    });
    uploaded += mirror.send_back(upload);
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
