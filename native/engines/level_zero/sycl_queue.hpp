// An in-order queue on a device, and the scratch memory of the work on it.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "engines/level_zero/device.hpp"
#include "engines/level_zero/level_zero.hpp"
#include "plan/arena.hpp"

namespace zdnn {

// USM that grows to the largest request. All its users are on one queue, whose order keeps them apart.
class UsmArena {
 public:
  UsmArena(std::shared_ptr<Device> device, bool on_host) : device_(std::move(device)), on_host_(on_host) {}
  UsmArena(const UsmArena&) = delete;
  ~UsmArena();  // The queue must be done with it.

  // Never waits: a block that is outgrown is freed by a later call, once the queue has passed its last use.
  char* reserve(ZdnnSyclQueue* queue, int64_t bytes);
  // For when the queue is idle.
  void free_outgrown();

 private:
  struct Outgrown {
    void* block;
    ZdnnSyclEvent* last_use;
  };

  void free_oldest();

  std::shared_ptr<Device> device_;
  bool on_host_;
  void* block_ = nullptr;
  int64_t capacity_ = 0;
  std::vector<Outgrown> outgrown_;
};

struct Scratch {
  static constexpr int kOnHost = Queue::kScratchUses;  // The arenas before it are for each ScratchUse.

  explicit Scratch(const std::shared_ptr<Device>& device)
      : arenas{{device, false}, {device, false}, {device, false}, {device, true}} {}

  UsmArena arenas[kOnHost + 1];
  // For staging more than one allocation holds.
  std::deque<UsmArena> of_regions;
  Arena pageable;
};

class SyclQueue : public gpu::KernelQueue, public OnednnStream {
 public:
  // Who made the queue, which decides how a call is ordered with the program's other work.
  enum class Origin {
    bound,  // The caller's. A call only appends to it.
    lent,   // chipStar's. A call waits for it afterwards, because chipStar's own wait can miss our work.
    own     // A call waits for the CUDA stream before, and for the queue afterwards.
  };

  // Appends to `ze_list`, or to a list of its own if that is NULL.
  SyclQueue(Origin origin, std::shared_ptr<Device> device, std::shared_ptr<Scratch> scratch, void* ze_list);
  // Shares the caller's sycl::queue.
  explicit SyclQueue(const ZdnnSyclQueue* callers);
  ~SyclQueue() override;  // Waits.

  const Device& device() const { return *device_; }
  // For a queue that one handle has to itself: the CUDA stream of the next call.
  void follow(void* cuda_stream) { cuda_stream_ = cuda_stream; }
  // For a queue that outlives its handles. A new one may bring new buffers at addresses that were checked.
  void admit_handle() {
    const std::lock_guard lock(*mutex_);
    forget_buffers();
  }

  void serve(FunctionRef<void()> call) override;
  Memory locate(const void* address) override;
  bool is_captured() override { return false; }
  char* scratch(ScratchUse use, int64_t bytes) override {
    return scratch_->arenas[use].reserve(raw_.get(), bytes);
  }
  void find_stand_ins(std::vector<Region>& regions) override;
  char* host_scratch(int64_t bytes) override;
  void send(void* to, const void* value, int64_t bytes) override;
  void copy(void* to, const void* from, int64_t bytes, Direction) override;
  void wait() override;
  void wait_ignoring_errors() noexcept override;
  dnnl_stream_t stream() const override { return stream_.get(); }
  void launch(const gpu::Launch& launch, const gpu::Values& values) override;

 private:
  void open_stream(ZdnnSyclQueue* raw);

  Origin origin_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<Scratch> scratch_;
  void* ze_list_ = nullptr;
  std::unique_ptr<ZdnnSyclQueue, void (*)(ZdnnSyclQueue*)> raw_{nullptr, sycl_module().close_queue};
  Owned<dnnl_stream_t> stream_{nullptr, sycl_module().dnnl->stream_destroy};
  // Held for the whole of a call: handles on several threads may share a list, and with a queue its scratch.
  const std::shared_ptr<std::mutex> mutex_ =
      ze_list_ ? mutex_of_list(ze_list_) : std::make_shared<std::mutex>();
  void* cuda_stream_ = nullptr;
  bool must_wait_for_stream_ = false;  // In this call, once it proves to use USM.
};

}  // namespace zdnn
