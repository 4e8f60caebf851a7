#include "plan/plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/layout.hpp"
#include "base/log.hpp"
#include "base/status.hpp"
#include "runtime/handle.hpp"

namespace zdnn {

// What one run changes. A plan keeps one set between runs; a thread that finds it taken makes another.
struct Plan::Bindings {
  std::vector<char*> addresses;  // Of each buffer.
  std::vector<void*> pointers;   // Of the current host kernel's operands.
  std::vector<Transfer> transfers;
  std::vector<std::vector<dnnl_exec_arg_t>> arguments;  // Of each step.
  std::vector<Owned<dnnl_memory_t>> memories;
};

namespace {

bool is_callers_data(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::external && buffer.bytes > 0;
}

}  // namespace

Plan::Plan(const Engine& engine, std::vector<Buffer> buffers, std::vector<Step> steps,
           std::vector<Hazard> hazards, int64_t scratch_bytes)
    : engine_(engine),
      buffers_(std::move(buffers)),
      steps_(std::move(steps)),
      hazards_(std::move(hazards)),
      scratch_bytes_(scratch_bytes) {}

Plan::~Plan() { delete idle_bindings_.load(); }

std::unique_ptr<Plan::Bindings> Plan::make_bindings() const {
  auto bindings = std::make_unique<Bindings>();
  bindings->addresses.resize(buffers_.size());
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
    bindings->addresses[i] = static_cast<char*>(pointer.address);
  }
  run_staged(handle, *bindings);
  delete idle_bindings_.exchange(bindings.release());
}

void Plan::run_staged(Handle& handle, Bindings& bindings) const {
  const CudaDriver* driver = find_cuda_driver();
  if (!driver) return run_steps(handle, bindings);
  bindings.transfers.clear();
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    if (!is_callers_data(buffer)) continue;
    bindings.transfers.push_back({bindings.addresses[i], buffer.bytes, buffer.download, buffer.written});
  }
  handle.staging.run(*driver, handle.cuda_stream, bindings.transfers, [&] {
    const Transfer* transfer = bindings.transfers.data();
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if (is_callers_data(buffers_[i])) bindings.addresses[i] = transfer++->pointer;
    }
    run_steps(handle, bindings);
  });
}

void Plan::place_scratch(Handle& handle, std::vector<char*>& addresses) const {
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
  char* const arena = handle.arena.reserve(bytes);
  for (const auto& [input, offset] : copies) {
    ZDNN_TRACE("copied ", buffers_[input].bytes, " bytes of an input that overlaps an output");
    addresses[input] =
        static_cast<char*>(std::memcpy(arena + offset, addresses[input], buffers_[input].bytes));
  }
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].kind == Buffer::Kind::temporary) addresses[i] = arena + buffers_[i].arena_offset;
  }
}

void Plan::run_steps(Handle& handle, Bindings& bindings) const {
  place_scratch(handle, bindings.addresses);
  const auto address = [&](const Operand& operand) {
    return bindings.addresses[operand.buffer] + operand.offset;
  };
  for (size_t s = 0; s < steps_.size(); ++s) {
    const Step& step = steps_[s];
    ZDNN_TRACE("step ", step.name);
    if (step.kernel) {
      bindings.pointers.clear();
      for (const Operand& operand : step.operands) bindings.pointers.push_back(address(operand));
      step.kernel({bindings.pointers.data()});
      continue;
    }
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
