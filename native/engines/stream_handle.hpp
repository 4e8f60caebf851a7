// For the functions that take a stream and no handle.
#pragma once

#include <list>

#include "engines/handle.hpp"

namespace zdnn {

// A handle that is borrowed for one call. Handles are kept between calls, with their scratch memory.
class StreamHandle {
 public:
  explicit StreamHandle(void* stream);
  StreamHandle(const StreamHandle&) = delete;
  ~StreamHandle();

  operator Handle&() const { return *borrowed_.front(); }

 private:
  std::list<std::unique_ptr<Handle>> borrowed_;  // One node of the idle list, so giving it back cannot fail.
};

}  // namespace zdnn
