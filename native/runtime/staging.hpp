// Staging: computing on copies of buffers that lie where the computation cannot reach them.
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
  // For work that moves through the buffer: how many bytes it needs by now, and how many it will not write
  // again.
  int64_t needed = INT64_MAX, finished = 0;
};

// Stand-ins for buffers, in one block of another memory. Buffers that overlap do so in the same way there.
class Mirror {
 public:
  using Copy = FunctionRef<void(void* to, const void* from, int64_t bytes)>;

  void add(Transfer& transfer) { entries_.push_back({&transfer, transfer.pointer, 0}); }
  bool empty() const { return entries_.empty(); }
  // Lays the buffers out, and returns the size of the block that they need.
  int64_t place();
  // Points each transfer into `block` and copies what it needs there. Both return the bytes copied.
  int64_t fetch(char* block, Copy copy);
  int64_t send_back(Copy copy);

  // For work in progress. fetch_more copies what is needed and `ahead` bytes beyond.
  int64_t fetch_more(int64_t ahead, Copy copy);
  int64_t send_finished(Copy copy);
  // Copies may be asynchronous. Whether needed bytes were asked for since the last mark_arrived, or not at
  // all.
  bool lacks_needed() const;
  void mark_arrived();

 private:
  struct Entry {
    Transfer* transfer;
    char* home;
    int64_t offset;
    int64_t fetched = 0, arrived = 0, sent = 0;
  };

  int64_t needed(const Entry& entry) const;
  int64_t send_up_to(Entry& entry, int64_t end, Copy copy);

  std::vector<Entry> entries_;
  bool overlapping_ = false;  // Buffers that share bytes move whole.
  char* block_ = nullptr;     // A transfer's own pointer may move on to another mirror.
};

// Orders work on a queue of our own after the program's, if the process has a CUDA driver.
void wait_for_cuda_stream(void* stream);

// Brings memory that a CUDA driver owns to the host and back, around a whole plan.
class CudaStaging {
 public:
  CudaStaging() = default;
  CudaStaging(const CudaStaging&) = delete;
  CudaStaging& operator=(const CudaStaging&) = delete;
  ~CudaStaging();

  // Waits for `stream`, points each transfer in device memory at a host copy, calls `compute` and copies the
  // results back. Buffers that overlap on the device overlap in the same way on the host.
  // `compute` may update the transfers' progress and call its argument, which overlaps copies with what
  // follows.
  using Advance = FunctionRef<void()>;
  void run(const CudaDriver& driver, void* stream, std::vector<Transfer>& transfers,
           FunctionRef<void(Advance)> compute);

 private:
  char* reserve(const CudaDriver& driver, int64_t bytes);
  void release();

  const CudaDriver* owner_ = nullptr;
  void* pinned_ = nullptr;
  int64_t capacity_ = 0;
};

}  // namespace zdnn
