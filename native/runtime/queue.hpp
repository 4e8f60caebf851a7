// An in-order queue on a device, and the scratch memory of the work on it.
#pragma once

#include <mutex>
#include <vector>

#include "runtime/device.hpp"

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
  enum Use { temporaries, mirrors, realigned, host_kernels };

  explicit Scratch(const std::shared_ptr<Device>& device)
      : arenas{{device, false}, {device, false}, {device, false}, {device, true}} {}

  UsmArena arenas[4];
};

class Queue {
 public:
  // Who made the queue, which decides how a call is ordered with the program's other work.
  enum class Origin {
    bound,  // The caller's. A call only appends to it.
    lent,   // chipStar's. A call waits for it afterwards, because chipStar's own wait can miss our work.
    own     // A call waits for the CUDA stream before, and for the queue afterwards.
  };

  // Appends to `ze_list`, or to a list of its own if that is NULL.
  Queue(Origin origin, std::shared_ptr<Device> device, std::shared_ptr<Scratch> scratch, void* ze_list);
  // Shares the caller's sycl::queue.
  explicit Queue(const ZdnnSyclQueue* callers);
  ~Queue();  // Waits.

  Origin origin() const { return origin_; }
  const Device& device() const { return *device_; }
  dnnl_stream_t stream() const { return stream_.get(); }
  // Held for the whole of a call: handles on several threads may share a queue, and with it the scratch.
  std::mutex& mutex() { return mutex_; }

  // Host memory for host_kernels, else device memory. The contents of the last request for that use are lost.
  char* scratch(Scratch::Use use, int64_t bytes) { return scratch_->arenas[use].reserve(raw_.get(), bytes); }

  void copy(void* to, const void* from, int64_t bytes);
  // Repeats the first 1, 2, 4 or 8 bytes of `pattern`, which is read before this returns.
  void fill(void* to, int64_t bytes, const void* pattern, int64_t pattern_bytes);
  // Also for what others have appended.
  void wait();
  void wait_ignoring_errors() noexcept;

 private:
  void open_stream(ZdnnSyclQueue* raw);

  Origin origin_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<Scratch> scratch_;
  void* ze_list_ = nullptr;
  std::unique_ptr<ZdnnSyclQueue, void (*)(ZdnnSyclQueue*)> raw_{nullptr, sycl_module().close_queue};
  Owned<dnnl_stream_t> stream_{nullptr, sycl_module().dnnl->stream_destroy};
  std::mutex mutex_;
};

}  // namespace zdnn
