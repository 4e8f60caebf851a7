// Runs a plan on a device's queue. On USM, primitives and commands are only enqueued; host memory and host
// kernels make the call wait.
#include <algorithm>

#include "base/layout.hpp"
#include "base/log.hpp"
#include "base/status.hpp"
#include "base/summary.hpp"
#include "plan/bindings.hpp"
#include "runtime/handle.hpp"
#include "runtime/queue.hpp"

namespace zdnn {
namespace {

// oneDNN's GPU kernels may compute wrong results at any other address.
constexpr int64_t kAlignment = 64;

}  // namespace

class Plan::DeviceRun {
 public:
  DeviceRun(const Plan& plan, Queue& queue, Bindings& bindings)
      : plan_(plan), dnnl_(plan.engine_.dnnl), queue_(queue), bindings_(bindings) {}

  // The bindings' transfers are the buffers that the device cannot reach.
  void run() {
    Mirror mirror;
    for (Transfer& transfer : bindings_.transfers) mirror.add(transfer);
    const int64_t sent = mirror.fetch(queue_.scratch(Scratch::mirrors, mirror.place()), copy_);
    bindings_.follow_transfers();
    run_steps();
    const int64_t received = mirror.send_back(copy_);
    if (!mirror.empty() || queue_.origin() != Queue::Origin::bound) queue_.wait();
    if (mirror.empty()) return;
    summary::count_staging(received, sent);
    ZDNN_TRACE("staged ", sent, " bytes to the device, ", received, " bytes back");
  }

 private:
  struct Copy {
    void operator()(void* to, const void* from, int64_t bytes) const { queue.copy(to, from, bytes); }
    Queue& queue;
  };

  char* address(const Operand& operand) const { return bindings_.addresses[operand.buffer] + operand.offset; }
  static int64_t size(const Operand& operand) { return operand.end - operand.begin; }

  void run_steps() {
    const auto reserve = [this](int64_t bytes) { return queue_.scratch(Scratch::temporaries, bytes); };
    plan_.place_scratch(bindings_.addresses, reserve, copy_);
    const Excursion* excursion = plan_.excursions_.data();
    for (size_t s = 0; s < plan_.steps_.size();) {
      const Step& step = plan_.steps_[s++];
      if (step.kernel) {
        run_on_host(*excursion);
        s = excursion++->end_step;
        continue;
      }
      ZDNN_TRACE("step ", step.name);
      step.primitive ? enqueue_primitive(step) : enqueue_command(step);
    }
  }

  void enqueue_command(const Step& step) {
    char* const to = address(step.operands.back());
    const int64_t bytes = size(step.operands.back());
    switch (step.command) {
      case Step::Command::fill: return queue_.fill(to, bytes, &step.pattern, step.pattern_bytes);
      case Step::Command::pass: return pass(to, address(step.operands[0]), bytes);
      default: return queue_.copy(to, address(step.operands[0]), bytes);
    }
  }

  // The caller may reuse `value` once the call returns. A fill takes its pattern at once; a copy does not.
  void pass(char* to, const char* value, int64_t bytes) {
    constexpr int64_t kMostFills = 16;
    const int64_t word = std::min<int64_t>(bytes & -bytes, 8);
    if (bytes / word > kMostFills) {
      queue_.copy(to, value, bytes);
      return queue_.wait();
    }
    for (int64_t at = 0; at < bytes; at += word) queue_.fill(to + at, word, value + at, word);
  }

  bool is_aligned(const Operand& operand) const {
    return reinterpret_cast<uintptr_t>(address(operand)) % kAlignment == 0;
  }

  void enqueue_primitive(const Step& step) {
    int64_t misaligned = 0;
    for (const Operand& operand : step.operands) {
      if (!is_aligned(operand)) misaligned += round_up(size(operand), kAlignment);
    }
    if (misaligned) ZDNN_TRACE("realigned ", misaligned, " bytes on the device");
    char* spare = queue_.scratch(Scratch::realigned, misaligned);
    std::vector<void*>& pointers = bindings_.pointers;
    pointers.clear();
    for (const Operand& operand : step.operands) {
      pointers.push_back(is_aligned(operand) ? address(operand) : spare);
      if (is_aligned(operand)) continue;
      if (operand.read || !operand.dense) queue_.copy(spare, address(operand), size(operand));
      spare += round_up(size(operand), kAlignment);
    }
    execute(step, pointers);
    for (size_t i = 0; i < pointers.size(); ++i) {
      const Operand& operand = step.operands[i];
      if (operand.written && !is_aligned(operand)) queue_.copy(address(operand), pointers[i], size(operand));
    }
  }

  // The memory objects cannot be reused: the SYCL CPU device reads their pointers only when the work runs.
  void execute(const Step& step, const std::vector<void*>& pointers) const {
    std::vector<Owned<dnnl_memory_t>> memories;
    std::vector<dnnl_exec_arg_t> arguments;
    for (size_t i = 0; i < pointers.size(); ++i) {
      dnnl_memory_t memory;
      check_onednn(dnnl_.memory_create(&memory, step.descs[i], plan_.engine_.raw, DNNL_MEMORY_NONE),
                   "create a memory object");
      memories.emplace_back(memory, dnnl_.memory_destroy);
      check_onednn(dnnl_.memory_set_data_handle(memory, pointers[i]), "bind a pointer");
      arguments.push_back({step.arguments[i], memory});
    }
    check_onednn(
        dnnl_.primitive_execute(step.primitive.get(), queue_.stream(), arguments.size(), arguments.data()),
        "execute a primitive");
  }

  // The uploads need no wait: the host next touches its scratch memory after another excursion's.
  void run_on_host(const Excursion& excursion) {
    std::vector<char*> addresses = bindings_.addresses;
    std::vector<Transfer> transfers;
    for (const auto& [buffer, begin, end, download, upload] : excursion.spans) {
      transfers.push_back({addresses[buffer] + begin, end - begin, download, upload});
    }
    Mirror mirror;
    for (Transfer& transfer : transfers) mirror.add(transfer);
    const int64_t downloaded = mirror.fetch(queue_.scratch(Scratch::host_kernels, mirror.place()), copy_);
    queue_.wait();
    for (size_t i = 0; i < transfers.size(); ++i) {
      addresses[excursion.spans[i].buffer] = transfers[i].pointer - excursion.spans[i].begin;
    }
    for (size_t s = excursion.first_step; s < excursion.end_step; ++s) {
      ZDNN_TRACE("step ", plan_.steps_[s].name);
      bindings_.run_kernel(plan_.steps_[s], addresses);
    }
    const int64_t uploaded = mirror.send_back(copy_);
    summary::count_staging(downloaded, uploaded);
    ZDNN_TRACE("staged host kernels: ", downloaded, " bytes down, ", uploaded, " bytes up");
  }

  const Plan& plan_;
  const Onednn& dnnl_;
  Queue& queue_;
  Bindings& bindings_;
  const Copy copy_{queue_};
};

void Plan::run_on_device(Handle& handle, Bindings& bindings) const {
  const std::shared_ptr<Queue> queue = handle.queue();
  ZDNN_REQUIRE(&queue->device().engine() == &engine_, "the handle's queue was replaced during the call");
  const std::lock_guard lock(queue->mutex());

  bool any_usm = false;
  bindings.list_transfers(buffers_, [&](const char* address) {
    const ZdnnSyclMemory memory = queue->device().memory_of(address);
    any_usm |= memory != ZDNN_SYCL_NOT_USM;
    return memory != ZDNN_SYCL_USM;
  });
  if (any_usm && queue->origin() == Queue::Origin::own) wait_for_cuda_stream(handle.cuda_stream);

  const auto compute = [&] {
    const auto is_kernel = [](const Step& step) { return static_cast<bool>(step.kernel); };
    if (!any_usm && std::all_of(steps_.begin(), steps_.end(), is_kernel)) {
      queue->wait();
      bindings.follow_transfers();
      return run_steps(handle, bindings, [](size_t) {});
    }
    try {
      DeviceRun(*this, *queue, bindings).run();
    } catch (...) {
      queue->wait_ignoring_errors();  // Copies of host memory must not outlive the call.
      throw;
    }
  };
  const CudaDriver* driver = bindings.transfers.empty() ? nullptr : find_cuda_driver();
  driver ? handle.staging.run(*driver, handle.cuda_stream, bindings.transfers,
                              [&](CudaStaging::Advance) { compute(); })
         : compute();
}

}  // namespace zdnn
