#include "engines/stream_handle.hpp"

#include <mutex>

namespace zdnn {
namespace {

struct IdleHandles {
  std::mutex mutex;
  std::list<std::unique_ptr<Handle>> handles;
};

// Never destroyed, because a device's driver may be gone when the process ends.
IdleHandles& idle() {
  static IdleHandles& instance = *new IdleHandles;
  return instance;
}

}  // namespace

StreamHandle::StreamHandle(void* stream) {
  {
    const std::lock_guard lock(idle().mutex);
    auto& handles = idle().handles;
    if (!handles.empty()) borrowed_.splice(borrowed_.end(), handles, handles.begin());
  }
  if (borrowed_.empty()) borrowed_.push_back(std::make_unique<Handle>());
  borrowed_.front()->cuda_stream = stream;
}

StreamHandle::~StreamHandle() {
  const std::lock_guard lock(idle().mutex);
  idle().handles.splice(idle().handles.begin(), borrowed_);
}

}  // namespace zdnn
