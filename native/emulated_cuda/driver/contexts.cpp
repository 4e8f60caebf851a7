// Contexts, and each thread's stack of them.
#include "emulated_cuda/driver/driver.hpp"

namespace emulated_cuda {
namespace {

// A plain array, because a program's exit handlers call the driver after its thread-local objects are gone.
constexpr int kMaxDepth = 256;
thread_local Handle stack[kMaxDepth];
thread_local int depth = 0;

Handle current_handle() { return depth ? stack[depth - 1] : 0; }
Context& find_context(Handle handle) { return look_up(driver().contexts, handle, kInvalidContext); }

void push(Handle handle) {
  const Context& context = find_context(handle);
  require(context.active || context.is_primary, kInvalidContext);
  require(depth < kMaxDepth, kOutOfMemory);
  stack[depth++] = handle;
}

Context& new_context(int device, bool is_primary) {
  const Handle handle = new_handle();
  return driver().contexts[handle] = {handle, device, is_primary, !is_primary};
}

// A primary context keeps its handle through a reset.
Context& primary_context(int device) {
  check_device(device);
  Handle& handle = driver().primary_contexts[device];
  if (!handle) handle = new_context(device, true).handle;
  return find_context(handle);
}

Context& active_context(Handle handle) {
  Context& context = find_context(handle);
  require(context.active, kContextIsDestroyed);
  return context;
}

void deactivate(Context& context) {
  Driver& state = driver();
  finish_work_of(context);
  const auto captures = state.captures;
  for (const auto& [id, capture] : captures) {
    if (capture->graph.context == &context) end_capture(*capture);
  }
  const auto is_owned = [&](const auto& object) { return object.context == &context; };
  erase_if(state.streams, is_owned);
  erase_if(state.events, is_owned);
  erase_if(state.modules, is_owned);
  erase_if(state.kernels, is_owned);
  erase_if(state.graphs, is_owned);
  erase_if(state.executable_graphs,
           [&](const ExecutableGraph& executable) { return is_owned(executable.graph); });
  for (auto next = state.allocations.begin(); next != state.allocations.end();) {
    const auto& [address, allocation] = *next++;
    if (is_owned(allocation)) release(address);
  }
  context.active = false;
  context.fault = kSuccess;
}

}  // namespace

void check_fault(const Context& context) { require(!context.fault, static_cast<Result>(context.fault)); }

Context& current_context() {
  Context& context = active_context(current_handle());
  check_fault(context);
  return context;
}

EXPORT int cuDevicePrimaryCtxRetain(Handle* handle, int device) {
  return entry(__func__, [&] {
    Context& context = primary_context(device);
    required(handle) = context.handle;
    context.active = true;
    ++context.retained;
  });
}

EXPORT int cuDevicePrimaryCtxRelease_v2(int device) {
  return entry(__func__, [&] {
    Context& context = primary_context(device);
    require(context.retained > 0, kInvalidContext);
    if (--context.retained == 0) deactivate(context);
  });
}

EXPORT int cuDevicePrimaryCtxReset_v2(int device) {
  return entry(__func__, [&] { deactivate(primary_context(device)); });
}

// ZLUDA has only this older name.
EXPORT int cuDevicePrimaryCtxReset(int device) { return cuDevicePrimaryCtxReset_v2(device); }

EXPORT int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return entry(__func__, [&] {
    required(active) = primary_context(device).active;
    required(flags) = 0;
  });
}

EXPORT int cuCtxCreate_v2(Handle* handle, unsigned, int device) {
  return entry(__func__, [&] {
    check_device(device);
    require(handle);
    push(*handle = new_context(device, false).handle);
  });
}

// What CUDA 13's header makes of cuCtxCreate.
EXPORT int cuCtxCreate_v4(Handle* handle, const void* parameters, unsigned flags, int device) {
  return parameters ? kNotSupported : cuCtxCreate_v2(handle, flags, device);
}

EXPORT int cuCtxDestroy_v2(Handle handle) {
  return entry(__func__, [&] {
    Context& context = find_context(handle);
    require(context.active && !context.is_primary, kInvalidContext);
    deactivate(context);
    if (current_handle() == handle) --depth;
  });
}

EXPORT int cuCtxPushCurrent_v2(Handle handle) {
  return entry(__func__, [&] { push(handle); });
}

EXPORT int cuCtxPopCurrent_v2(Handle* handle) {
  return entry(__func__, [&] {
    require(depth > 0, kInvalidContext);
    if (handle) *handle = current_handle();
    --depth;
  });
}

EXPORT int cuCtxSetCurrent(Handle handle) {
  return entry(__func__, [&] {
    const bool replaces = depth > 0;
    if (handle) push(handle);
    if (replaces) --depth;
    if (handle) stack[depth - 1] = handle;
  });
}

EXPORT int cuCtxGetCurrent(Handle* handle) {
  return entry(__func__, [&] { required(handle) = current_handle(); });
}

EXPORT int cuCtxGetDevice(int* device) {
  return entry(__func__, [&] { required(device) = active_context(current_handle()).device; });
}

EXPORT int cuCtxSynchronize() {
  return entry(__func__, [&] {
    const Context& context = current_context();
    check_no_capture_in(context);
    check_unsafe_call();
    finish_work_of(context);
    check_fault(context);
  });
}

}  // namespace emulated_cuda
