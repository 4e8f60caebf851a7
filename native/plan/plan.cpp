#include "plan/plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/headroom.hpp"
#include "base/layout.hpp"
#include "base/log.hpp"
#include "base/status.hpp"
#include "base/team.hpp"
#include "plan/bindings.hpp"
#include "plan/memory_layout.hpp"
#include "runtime/handle.hpp"

namespace zdnn {

Plan::Plan(const Engine& engine, std::vector<Buffer> buffers, std::vector<Step> steps,
           std::vector<Hazard> hazards, int64_t scratch_bytes)
    : engine_(engine),
      buffers_(std::move(buffers)),
      steps_(std::move(steps)),
      hazards_(std::move(hazards)),
      scratch_bytes_(scratch_bytes) {
  if (!engine.is_host) excursions_ = find_excursions(steps_, buffers_);
  if (engine.is_host) progress_ = find_progress(steps_, buffers_);
}

Plan::~Plan() { delete idle_bindings_.load(); }

std::unique_ptr<Plan> Plan::cut_to(const std::vector<int>& slots, const std::vector<int64_t>& bytes) const {
  std::vector<Buffer> buffers = buffers_;
  for (Buffer& buffer : buffers) {
    const auto found = std::find(slots.begin(), slots.end(), buffer.slot);
    if (found != slots.end()) buffer.bytes = bytes[found - slots.begin()];
  }
  std::vector<Step> steps = steps_;
  for (Step& step : steps) {
    for (Operand& operand : step.operands) operand.end = std::min(operand.end, buffers[operand.buffer].bytes);
  }
  return std::make_unique<Plan>(engine_, std::move(buffers), std::move(steps), hazards_, scratch_bytes_);
}

std::unique_ptr<Plan::Bindings> Plan::make_bindings() const {
  auto bindings = std::make_unique<Bindings>();
  bindings->addresses.resize(buffers_.size());
  if (!engine_.is_host) return bindings;
  for (const Step& step : steps_) {
    auto& arguments = bindings->arguments.emplace_back();
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      dnnl_memory_t memory;
      check_onednn(engine_.dnnl.memory_create(&memory, step.descs[i], engine_.raw, DNNL_MEMORY_NONE),
                   "create a memory object");
      bindings->memories.emplace_back(memory, engine_.dnnl.memory_destroy);
      arguments.push_back({step.arguments[i], memory});
    }
  }
  return bindings;
}

void Plan::run(Handle& handle, const Pointer* pointers, int count) const {
  std::unique_ptr<Bindings> bindings(idle_bindings_.exchange(nullptr));
  if (!bindings) bindings = make_bindings();
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    if (buffer.kind == Buffer::Kind::temporary || buffer.bytes == 0) continue;
    ZDNN_ASSERT(buffer.slot < count);
    const Pointer& pointer = pointers[buffer.slot];
    ZDNN_CHECK(pointer.address, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, pointer.name, " must not be NULL");
    bindings->addresses[i] = static_cast<char*>(pointer.address) - buffer.lead;
  }
  engine_.is_host ? run_staged(handle, *bindings) : run_on_device(handle, *bindings);
  bindings->has_run = true;
  delete idle_bindings_.exchange(bindings.release());
}

void Plan::run_staged(Handle& handle, Bindings& bindings) const {
  const CudaDriver* driver = find_cuda_driver();
  const LevelZero* level_zero = LevelZero::find();
  if (!driver && !level_zero) return run_steps(handle, bindings, [](size_t) {});
  bindings.list_transfers(buffers_, [](const char*) { return true; });
  const auto past_cuda = [&] {
    const auto report_progress = [&](size_t step) {
      for (size_t i = 0; !progress_.empty() && i < bindings.transfers.size(); ++i) {
        bindings.transfers[i].needed = progress_[step][i].needed;
        bindings.transfers[i].finished = progress_[step][i].finished;
      }
    };
    const auto compute = [&](CudaStaging::Advance advance) {
      bindings.follow_transfers();
      run_steps(handle, bindings, [&](size_t step) {
        report_progress(step);
        if (!progress_.empty()) advance();
      });
    };
    report_progress(0);
    driver ? handle.staging.run(*driver, handle.cuda_stream, bindings.transfers, compute) : compute([] {});
  };
  if (!level_zero) return past_cuda();
  handle.usm_staging.run(*level_zero, handle.callers_list(), handle.cuda_stream, bindings.transfers,
                         past_cuda);
}

void Plan::place_scratch(std::vector<char*>& addresses, FunctionRef<char*(int64_t)> reserve,
                         Mirror::Copy copy) const {
  std::vector<std::pair<int, int64_t>>
      copies;  // Inputs that an output would overwrite, and their new places.
  int64_t bytes = scratch_bytes_;
  for (const auto& [input, output, safe_in_place] : hazards_) {
    const char *read = addresses[input], *written = addresses[output];
    if (read >= written + buffers_[output].bytes || written >= read + buffers_[input].bytes) continue;
    if ((safe_in_place && read == written) || (!copies.empty() && copies.back().first == input)) continue;
    copies.emplace_back(input, bytes);
    bytes += round_up(buffers_[input].bytes, 64);
  }
  char* const arena = reserve(bytes);
  for (const auto& [input, offset] : copies) {
    ZDNN_TRACE("copied ", buffers_[input].bytes, " bytes of an input that overlaps an output");
    copy(arena + offset, addresses[input], buffers_[input].bytes);
    addresses[input] = arena + offset;
  }
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].kind == Buffer::Kind::temporary) addresses[i] = arena + buffers_[i].arena_offset;
  }
}

void Plan::run_steps(Handle& handle, Bindings& bindings, FunctionRef<void(size_t)> before_step) const {
  const TeamScope team;
  place_scratch(
      bindings.addresses, [&](int64_t bytes) { return handle.arena.reserve(bytes); },
      [](void* to, const void* from, int64_t bytes) { std::memcpy(to, from, bytes); });
  for (size_t s = 0; s < steps_.size(); ++s) {
    const Step& step = steps_[s];
    before_step(s);
    ZDNN_TRACE("step ", step.name);
    if (step.kernel) {
      bindings.run_kernel(step, bindings.addresses);
      continue;
    }
    // oneDNN generates its GEMM kernels on their first run.
    if (!bindings.has_run) require_headroom(kGeneratorBytes, "compile a kernel");
    const auto address = [&](const Operand& operand) {
      return bindings.addresses[operand.buffer] + operand.offset;
    };
    const std::vector<dnnl_exec_arg_t>& arguments = bindings.arguments[s];
    for (size_t i = 0; i < arguments.size(); ++i) {
      check_onednn(engine_.dnnl.memory_set_data_handle(arguments[i].memory, address(step.operands[i])),
                   "bind a pointer");
    }
    check_onednn(engine_.dnnl.primitive_execute(step.primitive.get(), handle.stream.get(), arguments.size(),
                                                arguments.data()),
                 "execute a primitive");
  }
}

}  // namespace zdnn
