// cudnnHandle_t. It may move between threads, but serves one at a time.
#pragma once

#include <vector>

#include "base/object.hpp"
#include "engines/kind.hpp"

namespace zdnn {

class Handle : public Tagged<Handle> {
 public:
  // One call: its engine, and where that runs.
  struct Call {
    const Engine& engine;
    std::shared_ptr<Queue> queue;
    Site site;
  };

  Handle();
  std::string summary() const;

  // The engine follows from ZDNN_DEVICE, the queue that the handle is bound to, and where the pointers lie.
  Call begin_call(Pointers pointers, Workspace workspace = {});
  // A call with no pointers, on expected_engine().
  Call begin_expected_call();
  // The engine that a call is likely to get, for queries.
  const Engine& expected_engine();
  // The engine of a call on host memory.
  const Engine& home_engine() { return choose({}).first; }

  Link& link_to(const EngineKind& kind) const;

  void* cuda_stream = nullptr;

 private:
  std::pair<const Engine&, Link&> choose(Pointers pointers);
  std::pair<const Engine&, Link&> expect();
  Call begin_call_on(FunctionRef<std::pair<const Engine&, Link&>()> choice, Workspace workspace);

  std::vector<std::pair<const EngineKind*, std::unique_ptr<Link>>>
      links_;                         // In the order in which they are tried.
  std::vector<MemoryOwner*> owners_;  // Of the latest call.
  Arena arena_;
  const Engine* latest_engine_;
};

}  // namespace zdnn
