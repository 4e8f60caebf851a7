// cudnnHandle_t. It may move between threads, but serves one at a time.
#pragma once

#include <optional>

#include "base/object.hpp"
#include "runtime/arena.hpp"
#include "runtime/binding.hpp"
#include "runtime/device_choice.hpp"
#include "runtime/engine.hpp"
#include "runtime/staging.hpp"
#include "runtime/usm_staging.hpp"

namespace zdnn {

class Device;
struct Scratch;

class Handle : public Tagged<Handle> {
 public:
  Handle();
  std::string summary() const;

  // The engine of the next call. It changes with the queue that the handle or its stream is bound to.
  const Engine& engine() { return cpu_ ? *cpu_ : device_engine(); }
  // Where that call's work goes, unless its engine is the CPU's.
  std::shared_ptr<Queue> queue();
  // The command list that the program has bound or lent, or NULL.
  void* callers_list() const;

  Owned<dnnl_stream_t> stream{nullptr, nullptr};  // Of the CPU engine.
  void* cuda_stream = nullptr;
  std::shared_ptr<const Binding> binding;  // From zdnnBindHandle.
  Arena arena;
  CudaStaging staging;
  UsmStaging usm_staging;

 private:
  const Engine& device_engine();
  std::shared_ptr<Queue> bound_queue() const;
  std::shared_ptr<Device> unbound_device(void* lent_list);

  const std::optional<DeviceChoice> choice_ = choose_device();
  const Engine* const cpu_ = choice_ ? nullptr : &cpu_engine();
  // For calls without a binding, each of which ends with a wait.
  std::shared_ptr<Device> device_;
  std::shared_ptr<Scratch> scratch_;
  std::shared_ptr<Queue> own_queue_;
};

}  // namespace zdnn
