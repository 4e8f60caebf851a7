#include "runtime/handle.hpp"

#include "base/status.hpp"
#include "runtime/queue.hpp"

namespace zdnn {
namespace {

Owned<dnnl_stream_t> make_stream(const Engine& engine) {
  dnnl_stream_t stream;
  check_onednn(engine.dnnl.stream_create(&stream, engine.raw, dnnl_stream_in_order), "create a stream");
  return {stream, engine.dnnl.stream_destroy};
}

}  // namespace

Handle::Handle() {
  if (cpu_) stream = make_stream(*cpu_);
  engine();  // A device that cannot be used fails here, not in the first operation.
}

std::string Handle::summary() const {
  const char* name = cpu_ ? "cpu" : choice_->kind == ZDNN_SYCL_CPU ? "sycl-cpu" : "gpu";
  return cat({"engine ", name, ", stream ", cuda_stream});
}

void* Handle::callers_list() const {
  const std::shared_ptr<const Binding> bound = binding ? binding : stream_binding(cuda_stream);
  return bound ? bound->ze_list : chipstar_list(cuda_stream);
}

std::shared_ptr<Queue> Handle::bound_queue() const {
  ZDNN_CHECK(!drivers_are_gone(), CUDNN_STATUS_NOT_INITIALIZED,
             "SYCL is gone: the process is exiting, or was forked after its parent had used the device");
  const std::shared_ptr<const Binding> bound = binding ? binding : stream_binding(cuda_stream);
  ZDNN_SUPPORTED(!bound || bound->queue,
                 "the handle's command list was bound while ZDNN_DEVICE chose the CPU");
  return bound ? bound->queue : nullptr;
}

std::shared_ptr<Device> Handle::unbound_device(void* lent_list) {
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

const Engine& Handle::device_engine() {
  if (const std::shared_ptr<Queue> bound = bound_queue()) return bound->device().engine();
  return unbound_device(chipstar_list(cuda_stream))->engine();
}

std::shared_ptr<Queue> Handle::queue() {
  if (std::shared_ptr<Queue> bound = bound_queue()) return bound;
  void* const lent_list = chipstar_list(cuda_stream);
  const std::shared_ptr<Device> device = unbound_device(lent_list);
  // A lent list may be gone by the next call, so it is wrapped for this one alone.
  if (lent_list) return std::make_shared<Queue>(Queue::Origin::lent, device, scratch_, lent_list);
  if (!own_queue_) own_queue_ = std::make_shared<Queue>(Queue::Origin::own, device, scratch_, nullptr);
  return own_queue_;
}

}  // namespace zdnn
