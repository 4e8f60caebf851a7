// Copies on a CUDA stream, which need only the few calls that every driver has.
#pragma once

#include "engines/cuda/driver.hpp"
#include "plan/site.hpp"

namespace zdnn {

class StreamCopies : public CopyQueue {
 public:
  // `stream` is the handle's, and may change between calls.
  StreamCopies(const CudaDriver& driver, void* const& stream) : driver_(driver), stream_(stream) {}
  StreamCopies(const StreamCopies&) = delete;
  ~StreamCopies() override { release(); }

  // See MemoryOwner. Refuses a stream that is being captured.
  CopyQueue* claim(std::vector<Transfer>& transfers, Mirror& mirror);

  // Between the host and the device only.
  void copy(void* to, const void* from, int64_t bytes, Direction direction) override;
  void wait() override;
  void wait_ignoring_errors() noexcept override { driver_.stream_synchronize(stream_); }
  // Pinned. The stream must be done with the last request.
  char* host_scratch(int64_t bytes) override;

 private:
  bool has_pinned_memory() const;
  void release();

  const CudaDriver& driver_;
  void* const& stream_;
  void* pinned_ = nullptr;
  uint64_t pinned_id_ = 0;
  int64_t capacity_ = 0;
};

// Orders work on a queue of our own after the program's, if the process has a CUDA driver.
void wait_for_cuda_stream(void* stream);

}  // namespace zdnn
