// Where one call runs.
#pragma once

#include <vector>

#include "plan/arena.hpp"
#include "plan/mirror.hpp"
#include "plan/queue.hpp"

namespace zdnn {

// A driver in the process, in whose device memory the caller's buffers may lie.
class MemoryOwner {
 public:
  virtual ~MemoryOwner() = default;

  // Whether the process has the driver now. Cheap enough to ask on every call.
  virtual bool is_present() = 0;
  // Adds to `mirror` the transfers that lie in the driver's device memory. Returns the queue that copies
  // them, and for which the host must wait before it touches any of the buffers; NULL if there is no need to.
  virtual CopyQueue* claim(std::vector<Transfer>& transfers, Mirror& mirror) = 0;
};

// Memory that the caller lends for one call.
struct Workspace {
  void* address = nullptr;
  size_t bytes = 0;
};

struct Site {
  Queue* queue;                             // The engine's; NULL if the engine is the host itself.
  const std::vector<MemoryOwner*>& owners;  // The drivers of the other engines that are present.
  Arena& arena;                             // For temporaries on the host.
  Workspace workspace;
};

}  // namespace zdnn
