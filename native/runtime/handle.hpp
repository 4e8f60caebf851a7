// cudnnHandle_t. It may move between threads, but serves one at a time.
#pragma once

#include "base/object.hpp"
#include "runtime/arena.hpp"
#include "runtime/engine.hpp"
#include "runtime/staging.hpp"

namespace zdnn {

class Handle : public Tagged<Handle> {
 public:
  Handle();
  std::string summary() const;

  const Engine& engine;
  Owned<dnnl_stream_t> stream;
  void* cuda_stream = nullptr;
  Arena arena;
  CudaStaging staging;
};

}  // namespace zdnn
