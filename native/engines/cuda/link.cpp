// When a call goes to the CUDA engine: always if ZDNN_DEVICE names it, and under `auto` if the call has a
// pointer to the driver's device memory. It computes in the calling thread's current context.
#include <algorithm>
#include <atomic>

#include <optional>
#include "base/log.hpp"
#include "base/status.hpp"
#include "engines/cuda/cuda_queue.hpp"
#include "engines/cuda/engine.hpp"
#include "engines/handle.hpp"

namespace zdnn {
namespace {

// Why the driver cannot run our kernels in any context; empty if it may.
std::string obstacle_of(const CudaDriver& driver) {
  if (driver.has_only_host_memory) return "the CUDA driver of `zdnn run --host-cuda` runs no kernels";
  if (driver.missing_call) return cat({"the CUDA driver in this process lacks ", driver.missing_call});
  return gpu::Kernel::are_shipped() ? "" : "this build of zdnn has no GPU kernels";
}

bool may_compute(const CudaDriver& driver) {
  return !driver.has_only_host_memory && !driver.missing_call && gpu::Kernel::are_shipped();
}

void require_no(const std::string& obstacle) {
  ZDNN_CHECK(obstacle.empty(), CUDNN_STATUS_NOT_INITIALIZED, "ZDNN_DEVICE is 'cuda', but ", obstacle);
}

void report_once(const std::string& obstacle) {
  static std::atomic<bool> is_reported{false};
  if (is_reported.exchange(true)) return;
  log::notify(cat({"computing on copies in host memory, which is slow, because ", obstacle}));
}

const CudaDriver& named_driver() {
  const CudaDriver* driver = nullptr;
  try {
    driver = &load_cuda_driver();
  } catch (const Error& error) {
    require_no(error.reason);
  }
  require_no(obstacle_of(*driver));
  return *driver;
}

// As the CUDA runtime does for a thread that has made no call.
void* enter_primary_context(const CudaDriver& driver, int device) {
  void* context = nullptr;
  CudaDriver::Result result = driver.init(0);
  if (result == CudaDriver::kSuccess) result = driver.device_primary_ctx_retain(&context, device);
  if (result == CudaDriver::kSuccess) result = driver.ctx_set_current(context);
  if (result != CudaDriver::kSuccess)
    require_no(cat({"the CUDA driver offers no device (CUDA error ", result, ")"}));
  return context;
}

class CudaLink : public Link {
 public:
  CudaLink(void* const& stream, const Request& request)
      : stream_(stream), wish_(request.wish), driver_(wish_ == Request::named ? &named_driver() : nullptr) {}

  const Engine* engine_for(Pointers pointers) override {
    if (wish_ == Request::named) return named_engine(pointers);
    if (wish_ == Request::unwanted || !driver_) return nullptr;
    const void* on_device = device_pointer_among(pointers);
    if (!on_device) return nullptr;
    if (!may_compute(*driver_)) {
      report_once(obstacle_of(*driver_));
      return nullptr;
    }
    void* raw = driver_->current_context();
    if (!raw) {
      driver_->ensure_context(on_device);
      raw = driver_->current_context();
    }
    const Seat& seat = seat_in(raw);
    if (!seat.engine) report_once(seat.queue->context().obstacle);
    return seat.engine;
  }

  // A program that has a context is expected to compute in its memory.
  const Engine* expected_engine() override {
    if (wish_ != Request::automatic) return engine_for({});
    void* const raw = is_present() && may_compute(*driver_) ? driver_->current_context() : nullptr;
    return raw ? seat_in(raw).engine : nullptr;
  }

  std::shared_ptr<Queue> queue() override { return seats_.back().queue; }

  bool is_present() override { return driver_ || (driver_ = find_cuda_driver()); }

  CopyQueue* claim(std::vector<Transfer>& transfers, Mirror& mirror) override {
    if (!copies_) copies_.emplace(*driver_, stream_);
    return copies_->claim(transfers, mirror);
  }

 private:
  // What the handle keeps for one context.
  struct Seat {
    std::shared_ptr<CudaQueue> queue;
    const Engine* engine;  // NULL if the context has an obstacle.
  };

  const void* device_pointer_among(Pointers pointers) const {
    for (const Pointer& pointer : pointers) {
      if (pointer.address && driver_->memory_of(pointer.address) == CudaDriver::Memory::device)
        return pointer.address;
    }
    return nullptr;
  }

  const Engine* named_engine(Pointers pointers) {
    void* raw = driver_->current_context();
    if (!raw) raw = enter_context(pointers);
    const Seat& seat = seat_in(raw);
    require_no(seat.queue->context().obstacle);
    return seat.engine;
  }

  // For a thread that has no context: that of the call's memory, the handle's last one, or device 0's.
  void* enter_context(Pointers pointers) const {
    if (const void* on_device = device_pointer_among(pointers)) {
      driver_->ensure_context(on_device);
      return driver_->current_context();
    }
    const CudaContext* last = seats_.empty() ? nullptr : &seats_.back().queue->context();
    if (!last || !last->is_alive()) return enter_primary_context(*driver_, last ? last->device : 0);
    check_cuda(driver_->ctx_set_current(last->raw), "cuCtxSetCurrent");
    return last->raw;
  }

  // Makes it the last of seats_.
  const Seat& seat_in(void* raw) {
    const auto is_here = [raw](const Seat& seat) {
      return seat.queue->context().raw == raw && seat.queue->context().is_alive();
    };
    const auto found = std::find_if(seats_.rbegin(), seats_.rend(), is_here);
    if (found != seats_.rend()) {
      if (found != seats_.rbegin()) std::swap(*found, seats_.back());
      return seats_.back();
    }
    const auto is_gone = [](const Seat& seat) { return !seat.queue->context().is_alive(); };
    seats_.erase(std::remove_if(seats_.begin(), seats_.end(), is_gone), seats_.end());
    const std::shared_ptr<CudaContext> context = CudaContext::of(*driver_, raw);
    const Engine* engine = context->obstacle.empty() ? &cuda_engine(*context, settings_) : nullptr;
    return seats_.emplace_back(Seat{std::make_shared<CudaQueue>(context, stream_), engine});
  }

  void* const& stream_;
  const Request::Wish wish_;
  const CudaSettings settings_;
  const CudaDriver* driver_;
  std::optional<StreamCopies> copies_;  // For calls that another engine computes.
  std::vector<Seat> seats_;
};

class CudaKind : public EngineKind {
 public:
  std::unique_ptr<Link> link(const Handle& handle, const Request& request) const override {
    return std::make_unique<CudaLink>(handle.cuda_stream, request);
  }

  const Engine* expected_engine(const Request& request) const override {
    void* const no_stream = nullptr;
    return CudaLink(no_stream, request).expected_engine();
  }
};

}  // namespace

const EngineKind& cuda_kind() {
  static const EngineKind& kind = *new CudaKind;
  return kind;
}

}  // namespace zdnn
