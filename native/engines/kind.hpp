// What each engine's folder provides. See engines.inc.
#pragma once

#include <memory>
#include <string>

#include "plan/plan.hpp"

namespace zdnn {

class Handle;

// What ZDNN_DEVICE asks of one kind of engine.
struct Request {
  enum Wish {
    automatic,  // Compute where that is best.
    named,      // Compute every call, or fail with the reason.
    unwanted    // Only lend its memory to another engine.
  };

  Wish wish;
  std::string value;  // If named: the setting's value, in lower case.
  int number = -1;    // The N of a value such as gpu:N.
};

struct Pointers {
  const Pointer* first = nullptr;
  size_t count = 0;

  const Pointer* begin() const { return first; }
  const Pointer* end() const { return first + count; }
};

// What one handle keeps for one kind of engine. It serves one thread at a time.
class Link : public MemoryOwner {
 public:
  // The engine for a call with these pointers, or NULL to leave the call to another kind. If there are any
  // pointers, is_present() has just been asked.
  virtual const Engine* engine_for(Pointers pointers) = 0;
  // The engine for which to answer a query, which has no pointers; or NULL.
  virtual const Engine* expected_engine() { return engine_for({}); }
  // The queue for the engine that was last given; NULL for the host.
  virtual std::shared_ptr<Queue> queue() = 0;
};

class EngineKind {
 public:
  virtual ~EngineKind() = default;

  virtual std::unique_ptr<Link> link(const Handle& handle, const Request& request) const = 0;
  // Link::expected_engine when there is no handle to ask.
  virtual const Engine* expected_engine(const Request& request) const = 0;
};

#define ZDNN_ENGINE(name, values) const EngineKind& name##_kind();
#include "engines/engines.inc"
#undef ZDNN_ENGINE

}  // namespace zdnn
