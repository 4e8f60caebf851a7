#include "engines/level_zero/link.hpp"

#include <utility>

#include "base/status.hpp"
#include "engines/chipstar.hpp"
#include "engines/handle.hpp"
#include "engines/level_zero/sycl_queue.hpp"

namespace zdnn {
namespace {

class LevelZeroKind : public EngineKind {
 public:
  std::unique_ptr<Link> link(const Handle& handle, const Request& request) const override {
    return std::make_unique<LevelZeroLink>(handle, request);
  }

  const Engine* expected_engine(const Request& request) const override {
    const std::optional<DeviceChoice> choice = choose_device(request);
    if (!choice) return nullptr;
    const Engine* bound = latest_bound_engine();
    return bound ? bound : &Device::own(choice->kind, choice->index)->engine();
  }
};

}  // namespace

const EngineKind& level_zero_kind() {
  static const EngineKind& kind = *new LevelZeroKind;
  return kind;
}

std::shared_ptr<const Binding> LevelZeroLink::current_binding() const {
  return binding ? binding : stream_binding(handle_.cuda_stream);
}

CopyQueue* LevelZeroLink::claim(std::vector<Transfer>& transfers, Mirror& mirror) {
  const std::shared_ptr<const Binding> bound = current_binding();
  void* const callers_list = bound ? bound->ze_list : chipstar_list(handle_.cuda_stream);
  return copies_.claim(*LevelZero::find(), callers_list, handle_.cuda_stream, transfers, mirror);
}

std::shared_ptr<SyclQueue> LevelZeroLink::bound_queue() const {
  ZDNN_CHECK(!drivers_are_gone(), CUDNN_STATUS_NOT_INITIALIZED,
             "SYCL is gone: the process is exiting, or was forked after its parent had used the device");
  const std::shared_ptr<const Binding> bound = current_binding();
  ZDNN_SUPPORTED(!bound || bound->queue,
                 "the handle's command list was bound while ZDNN_DEVICE chose the CPU");
  return bound ? bound->queue : nullptr;
}

std::shared_ptr<Device> LevelZeroLink::unbound_device(void* lent_list) {
  if (!lent_list && own_queue_) return device_;
  std::shared_ptr<Device> device =
      lent_list ? Device::of_lent_list(lent_list) : Device::own(choice_->kind, choice_->index);
  if (device != device_) {
    own_queue_ = nullptr;
    scratch_ = std::make_shared<Scratch>(device);
    device_ = device;
  }
  return device;
}

const Engine* LevelZeroLink::engine_for(Pointers) {
  if (!choice_) return nullptr;
  const std::shared_ptr<SyclQueue> bound = bound_queue();
  return latest_engine_ = bound ? &bound->device().engine()
                                : &unbound_device(chipstar_list(handle_.cuda_stream))->engine();
}

std::shared_ptr<Queue> LevelZeroLink::queue() {
  using Origin = SyclQueue::Origin;
  std::shared_ptr<SyclQueue> queue = bound_queue();
  if (queue && !std::exchange(is_admitted_, true)) queue->admit_handle();
  if (!queue) {
    void* const lent_list = chipstar_list(handle_.cuda_stream);
    const std::shared_ptr<Device> device = unbound_device(lent_list);
    if (!lent_list && !own_queue_)
      own_queue_ = std::make_shared<SyclQueue>(Origin::own, device, scratch_, nullptr);
    // A lent list may be gone by the next call, so it is wrapped for this one alone.
    queue = lent_list ? std::make_shared<SyclQueue>(Origin::lent, device, scratch_, lent_list) : own_queue_;
    queue->follow(handle_.cuda_stream);
  }
  ZDNN_REQUIRE(&queue->device().engine() == latest_engine_,
               "the handle's queue was replaced during the call");
  return queue;
}

}  // namespace zdnn
