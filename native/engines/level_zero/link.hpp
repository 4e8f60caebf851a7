// A handle's way to an Intel GPU, or to the SYCL CPU device that stands in for one.
#pragma once

#include "engines/kind.hpp"
#include "engines/level_zero/binding.hpp"
#include "engines/level_zero/device_choice.hpp"
#include "engines/level_zero/usm_copies.hpp"

namespace zdnn {

class Device;
struct Scratch;

class LevelZeroLink : public Link {
 public:
  LevelZeroLink(const Handle& handle, const Request& request)
      : handle_(handle), choice_(choose_device(request)) {}

  // The engine changes with the queue that the handle or its stream is bound to.
  const Engine* engine_for(Pointers) override;
  std::shared_ptr<Queue> queue() override;
  bool is_present() override { return LevelZero::find(); }
  CopyQueue* claim(std::vector<Transfer>& transfers, Mirror& mirror) override;

  std::shared_ptr<const Binding> binding;  // From zdnnBindHandle.

 private:
  std::shared_ptr<const Binding> current_binding() const;
  std::shared_ptr<SyclQueue> bound_queue() const;
  std::shared_ptr<Device> unbound_device(void* lent_list);

  const Handle& handle_;
  const std::optional<DeviceChoice> choice_;
  UsmCopies copies_;
  bool is_admitted_ = false;  // To a bound queue.
  // For calls without a binding, each of which ends with a wait.
  std::shared_ptr<Device> device_;
  std::shared_ptr<Scratch> scratch_;
  std::shared_ptr<SyclQueue> own_queue_;
  const Engine* latest_engine_ = nullptr;
};

}  // namespace zdnn
