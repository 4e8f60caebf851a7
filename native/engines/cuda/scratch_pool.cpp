#include "engines/cuda/scratch_pool.hpp"

#include "base/layout.hpp"
#include "base/log.hpp"
#include "base/status.hpp"

namespace zdnn {
namespace {

constexpr int64_t kGranule = 1 << 16;

}  // namespace

template <class Predicate>
ScratchPool::Block* ScratchPool::smallest(int64_t bytes, const Predicate& suits) {
  Block* best = nullptr;
  for (Block& block : blocks_) {
    const bool is_better = !block.is_taken && block.bytes >= bytes && (!best || block.bytes < best->bytes);
    if (is_better && suits(block)) best = &block;
  }
  return best;
}

template <class Predicate>
void ScratchPool::free_if(const Predicate& is_unwanted) {
  blocks_.remove_if([&](const Block& block) {
    if (block.is_taken || !block.event || !is_unwanted(block)) return false;
    driver_.event_synchronize(block.event);
    driver_.event_destroy(block.event);
    driver_.mem_free(block.address);
    return true;
  });
}

char* ScratchPool::take(int64_t bytes, void* stream) {
  const RelaxedCapture relaxed(driver_);
  int status = 0;
  uint64_t capture = 0;
  check_cuda(driver_.stream_get_capture_info(stream, &status, &capture, nullptr, nullptr, nullptr),
             "cuStreamGetCaptureInfo");
  Block& block = status != 0 ? for_graph(bytes, stream, capture) : for_stream(bytes, stream);
  block.is_taken = has_taken_blocks_ = true;
  return static_cast<char*>(block.address);
}

// Within one capture, the calls on one stream follow each other, so they can share a block.
ScratchPool::Block& ScratchPool::for_graph(int64_t bytes, void* stream, uint64_t capture) {
  const auto is_of_this_stream = [&](const Block& block) {
    return !block.event && block.capture == capture && block.stream == stream;
  };
  if (Block* block = smallest(bytes, is_of_this_stream)) return *block;
  // Those of earlier captures stay allocated for their graphs, but need not be remembered.
  blocks_.remove_if([&](const Block& block) { return !block.event && block.capture != capture; });
  Block* block = allocate(bytes, stream);
  if (!block) refuse(bytes);
  block->capture = capture;
  return *block;
}

ScratchPool::Block& ScratchPool::for_stream(int64_t bytes, void* stream) {
  const auto is_idle = [&](const Block& block) {
    return driver_.event_query(block.event) == CudaDriver::kSuccess;
  };
  Block* block = smallest(bytes, [&](const Block& each) { return each.event && each.stream == stream; });
  if (!block) block = smallest(bytes, [&](const Block& each) { return each.event && is_idle(each); });
  if (!block) {
    free_if(is_idle);  // They are all too small.
    block = allocate(bytes, stream);
  }
  // With the device full, a wait for another stream is better than a refusal.
  if (!block) block = smallest(bytes, [](const Block& each) { return each.event != nullptr; });
  if (!block) {
    free_if([](const Block&) { return true; });
    block = allocate(bytes, stream);
  }
  if (!block) refuse(bytes);

  if (block->event) {
    // Also for the same stream handle: it may be a new stream, or another thread's own.
    check_cuda(driver_.stream_wait_event(stream, block->event, 0), "cuStreamWaitEvent");
  } else {
    constexpr unsigned kWithoutTiming = 2;
    const CudaDriver::Result result = driver_.event_create(&block->event, kWithoutTiming);
    if (result != CudaDriver::kSuccess) {
      driver_.mem_free(block->address);
      blocks_.pop_back();
      check_cuda(result, "cuEventCreate");
    }
  }
  block->stream = stream;
  return *block;
}

// With some room to spare if the device has it, or a series of growing calls would allocate for each. NULL if
// the device is full.
ScratchPool::Block* ScratchPool::allocate(int64_t bytes, void* stream) {
  for (const int64_t size : {round_up(bytes + bytes / 4, kGranule), bytes}) {
    void* address = nullptr;
    const CudaDriver::Result result = driver_.mem_alloc(&address, size);
    if (result == CudaDriver::kOutOfMemory) continue;
    check_cuda(result, "cuMemAlloc");
    ZDNN_TRACE("allocated ", size, " bytes of device scratch memory");
    return &blocks_.emplace_back(Block{address, size, stream});
  }
  return nullptr;
}

void ScratchPool::refuse(int64_t bytes) const {
  fail(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
       {"the device is out of memory: zdnn cannot allocate ", bytes,
        " bytes of scratch memory; free some, or pass the workspace that the call's size query asks for"});
}

CudaDriver::Result ScratchPool::end_call() noexcept {
  CudaDriver::Result failure = CudaDriver::kSuccess;
  if (!has_taken_blocks_) return failure;
  has_taken_blocks_ = false;
  for (Block& block : blocks_) {
    const bool must_record = block.is_taken && block.event;
    block.is_taken = false;
    const CudaDriver::Result result = must_record ? driver_.event_record(block.event, block.stream) : 0;
    if (result == CudaDriver::kSuccess) continue;
    driver_.stream_synchronize(block.stream);  // The old event no longer guards the block.
    failure = result;
  }
  return failure;
}

void ScratchPool::free_blocks() noexcept {
  const RelaxedCapture relaxed(driver_);
  free_if([](const Block&) { return true; });
}

}  // namespace zdnn
