// Device memory of zdnn's own, for calls that were given too little workspace. A handle has one pool for each
// context. Its calls may be on streams whose work overlaps, and in graphs that are replayed at any time.
#pragma once

#include <list>

#include "engines/cuda/driver.hpp"

namespace zdnn {

class ScratchPool {
 public:
  explicit ScratchPool(const CudaDriver& driver) : driver_(driver) {}

  // A block that the current call may use in its work on `stream`.
  char* take(int64_t bytes, void* stream);
  // To be called once that work is enqueued. Returns the driver's first failure.
  CudaDriver::Result end_call() noexcept;
  // Waits for the blocks' work and frees them. The context must be current.
  void free_blocks() noexcept;
  bool is_empty() const { return blocks_.empty(); }

 private:
  struct Block {
    void* address;
    int64_t bytes;
    void* stream;  // Of its latest use.
    // Recorded after that use. A block that belongs to a graph has none, and is never freed.
    void* event = nullptr;
    uint64_t capture = 0;  // The id of the capture that made that graph.
    bool is_taken = false;
  };

  Block& for_graph(int64_t bytes, void* stream, uint64_t capture);
  Block& for_stream(int64_t bytes, void* stream);
  Block* allocate(int64_t bytes, void* stream);
  [[noreturn]] void refuse(int64_t bytes) const;
  template <class Predicate>
  Block* smallest(int64_t bytes, const Predicate& suits);
  template <class Predicate>
  void free_if(const Predicate& is_unwanted);

  const CudaDriver& driver_;
  std::list<Block> blocks_;
  bool has_taken_blocks_ = false;
};

}  // namespace zdnn
