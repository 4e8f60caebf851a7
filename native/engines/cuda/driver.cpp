#include "engines/cuda/driver.hpp"

#include <memory>

#include "base/platform/libraries.hpp"
#include "base/status.hpp"
#include "engines/late_library.hpp"

namespace zdnn {
namespace {

enum PointerAttribute { kContext = 1, kMemoryType = 2, kBufferId = 7, kDeviceOrdinal = 9 };
enum MemoryType { kHostMemory = 1 };
enum CudaResult {
  kInvalidValue = 1,
  kNotInitialized = 3,
  kDeinitialized = 4,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidContext = 201,
  kNotSupported = 801,
  kWouldJoinCapture = 906
};

std::unique_ptr<CudaDriver> bind_loaded_driver() {
  // If there is none, ZLUDA may still be preloaded under another name.
  void* library = platform::loaded_library(platform::kCudaDriverNames);
  const auto bind = [library](auto& function, const char* name) {
    return platform::bind_symbol(function, library, name);
  };
  const auto require = [&bind](auto& function, const char* name) {
    ZDNN_SUPPORTED(bind(function, name), "the CUDA driver in this process lacks ", name);
  };
  auto driver = std::make_unique<CudaDriver>();
  driver->has_only_host_memory = platform::find_symbol(library, "zdnnHostCuda") != nullptr;
  if (!bind(driver->pointer_get_attribute, "cuPointerGetAttribute")) return nullptr;
  require(driver->mem_host_alloc, "cuMemHostAlloc");
  require(driver->mem_free_host, "cuMemFreeHost");
  require(driver->memcpy_to_host_async, "cuMemcpyDtoHAsync_v2");
  require(driver->memcpy_to_device_async, "cuMemcpyHtoDAsync_v2");
  require(driver->stream_synchronize, "cuStreamSynchronize");
  require(driver->stream_is_capturing, "cuStreamIsCapturing");
  const auto want = [&](auto& function, const char* name) {
    if (!bind(function, name)) driver->missing_call = name;
  };
  want(driver->init, "cuInit");
  want(driver->device_get_name, "cuDeviceGetName");
  want(driver->device_get_attribute, "cuDeviceGetAttribute");
  want(driver->device_primary_ctx_retain, "cuDevicePrimaryCtxRetain");
  want(driver->ctx_get_current, "cuCtxGetCurrent");
  want(driver->ctx_get_device, "cuCtxGetDevice");
  want(driver->ctx_set_current, "cuCtxSetCurrent");
  want(driver->pointer_get_attributes, "cuPointerGetAttributes");
  want(driver->mem_alloc, "cuMemAlloc_v2");
  want(driver->mem_free, "cuMemFree_v2");
  want(driver->memcpy_async, "cuMemcpyAsync");
  want(driver->memset_8_async, "cuMemsetD8Async");
  want(driver->memset_32_async, "cuMemsetD32Async");
  want(driver->module_load_data, "cuModuleLoadData");
  want(driver->module_unload, "cuModuleUnload");
  want(driver->module_get_function, "cuModuleGetFunction");
  want(driver->module_get_global, "cuModuleGetGlobal_v2");
  want(driver->func_get_attribute, "cuFuncGetAttribute");
  want(driver->func_set_attribute, "cuFuncSetAttribute");
  want(driver->launch_kernel, "cuLaunchKernel");
  want(driver->event_create, "cuEventCreate");
  want(driver->event_destroy, "cuEventDestroy_v2");
  want(driver->event_record, "cuEventRecord");
  want(driver->event_query, "cuEventQuery");
  want(driver->event_synchronize, "cuEventSynchronize");
  want(driver->stream_wait_event, "cuStreamWaitEvent");
  want(driver->stream_get_capture_info, "cuStreamGetCaptureInfo_v2");
  want(driver->thread_exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  CudaDriver::GraphCalls& graphs = driver->graphs;
  graphs.are_bound =
      bind(graphs.stream_create, "cuStreamCreate") && bind(graphs.stream_destroy, "cuStreamDestroy_v2") &&
      bind(graphs.begin_capture, "cuStreamBeginCapture_v2") &&
      bind(graphs.end_capture, "cuStreamEndCapture") && bind(graphs.get_nodes, "cuGraphGetNodes") &&
      bind(graphs.get_node_type, "cuGraphNodeGetType") &&
      bind(graphs.add_child, "cuGraphAddChildGraphNode") && bind(graphs.destroy_node, "cuGraphDestroyNode") &&
      bind(graphs.destroy, "cuGraphDestroy");
  return driver;
}

CudaDriver::Memory memory_of_type(unsigned type) {
  using Memory = CudaDriver::Memory;
  return type == 0 ? Memory::unknown : type == kHostMemory ? Memory::pinned : Memory::device;
}

}  // namespace

bool CudaDriver::has_no_answer(Result result) {
  switch (result) {
    case kNotInitialized:
    case kDeinitialized:
    case kStubLibrary:
    case kNoDevice:
    case kInvalidContext:
    case kNotSupported: return true;
    default: return false;
  }
}

CudaDriver::Memory CudaDriver::memory_of(const void* pointer) const {
  if (has_only_host_memory) return Memory::unknown;
  unsigned type = 0;
  const Result result = pointer_get_attribute(&type, kMemoryType, pointer);
  if (result == kInvalidValue || has_no_answer(result)) return Memory::unknown;
  check_cuda(result, "cuPointerGetAttribute");
  return memory_of_type(type);
}

CudaDriver::Owners CudaDriver::owners_of(const void* pointer) const {
  constexpr int kAttributes[] = {kMemoryType, kDeviceOrdinal, kContext};
  unsigned type = 0;
  Owners owners{};
  void* values[] = {&type, &owners.device, &owners.context};
  const Result result = pointer_get_attributes(3, kAttributes, values, pointer);
  if (result == kInvalidValue) return {};
  check_cuda(result, "cuPointerGetAttributes");
  owners.memory = memory_of_type(type);
  return owners;
}

uint64_t CudaDriver::buffer_id(const void* pointer) const {
  uint64_t id = 0;
  return !missing_call && pointer_get_attribute(&id, kBufferId, pointer) == kSuccess ? id : 0;
}

bool CudaDriver::is_capturing(void* stream, bool must_answer) const {
  int status = 0;
  const Result result = stream_is_capturing(stream, &status);
  if (status != 0 || result == kWouldJoinCapture) return true;
  if (must_answer && result != kNotSupported) check_cuda(result, "cuStreamIsCapturing");
  return false;
}

void* CudaDriver::current_context() const {
  void* context = nullptr;
  return ctx_get_current(&context) == kSuccess ? context : nullptr;
}

void CudaDriver::ensure_context(const void* pointer) const {
  void* context = nullptr;
  if (!ctx_get_current || !ctx_set_current || ctx_get_current(&context) != kSuccess || context) return;
  if (pointer_get_attribute(&context, kContext, pointer) != kSuccess || !context) {
    if (!device_primary_ctx_retain) return;
    int device = 0;  // Memory from a pool belongs to a device and to no context.
    pointer_get_attribute(&device, kDeviceOrdinal, pointer);
    check_cuda(device_primary_ctx_retain(&context, device), "cuDevicePrimaryCtxRetain");
  }
  check_cuda(ctx_set_current(context), "cuCtxSetCurrent");
}

RelaxedCapture::RelaxedCapture(const CudaDriver& driver) : driver_(driver) {
  constexpr int kRelaxed = 2;
  mode_ = kRelaxed;
  is_exchanged_ = !driver.missing_call && driver.thread_exchange_capture_mode(&mode_) == CudaDriver::kSuccess;
}

RelaxedCapture::~RelaxedCapture() {
  if (is_exchanged_) driver_.thread_exchange_capture_mode(&mode_);
}

const CudaDriver* find_cuda_driver() {
  static LateLibrary<const CudaDriver> driver;
  return driver.find([] { return bind_loaded_driver().release(); });
}

const CudaDriver& load_cuda_driver() {
  if (const CudaDriver* driver = find_cuda_driver()) return *driver;
  const char* const name = *platform::kCudaDriverNames.begin();
  ZDNN_CHECK(platform::open_library(name), CUDNN_STATUS_NOT_INITIALIZED,
             "there is no CUDA driver: put ZLUDA or NVIDIA's ", name, " on the library path (",
             platform::library_error(), ")");
  const CudaDriver* driver = find_cuda_driver();
  ZDNN_CHECK(driver, CUDNN_STATUS_NOT_INITIALIZED, name, " lacks cuPointerGetAttribute");
  return *driver;
}

void check_cuda(CudaDriver::Result result, const char* call) {
  ZDNN_CHECK(result != CudaDriver::kOutOfMemory, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, call,
             " failed: the device is out of memory");
  ZDNN_CHECK(result == CudaDriver::kSuccess, CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER, call,
             " failed with CUDA error ", result);
}

}  // namespace zdnn
