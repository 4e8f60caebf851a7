#include "runtime/cuda_driver.hpp"

#include <dlfcn.h>

#include <memory>

#include "base/status.hpp"
#include "runtime/late_library.hpp"

namespace zdnn {
namespace {

enum PointerAttribute { kContext = 1, kMemoryType = 2, kDeviceOrdinal = 9 };
enum MemoryType { kHostMemory = 1 };
enum CudaResult {
  kSuccess = 0,
  kInvalidValue = 1,
  kNotInitialized = 3,
  kDeinitialized = 4,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidContext = 201,
  kNotSupported = 801
};

std::unique_ptr<CudaDriver> bind_loaded_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) library = dlopen("libcuda.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) library = RTLD_DEFAULT;  // ZLUDA may be preloaded under another name.
  const auto bind = [library](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    return function != nullptr;
  };
  const auto require = [&bind](auto& function, const char* name) {
    ZDNN_SUPPORTED(bind(function, name), "the CUDA driver in this process lacks ", name);
  };
  auto driver = std::make_unique<CudaDriver>();
  driver->has_only_host_memory = dlsym(library, "zdnnHostCuda") != nullptr;
  if (!bind(driver->pointer_get_attribute, "cuPointerGetAttribute")) return nullptr;
  require(driver->mem_host_alloc, "cuMemHostAlloc");
  require(driver->mem_free_host, "cuMemFreeHost");
  require(driver->memcpy_to_host_async, "cuMemcpyDtoHAsync_v2");
  require(driver->memcpy_to_device_async, "cuMemcpyHtoDAsync_v2");
  require(driver->stream_synchronize, "cuStreamSynchronize");
  require(driver->stream_is_capturing, "cuStreamIsCapturing");
  bind(driver->ctx_get_current, "cuCtxGetCurrent");
  bind(driver->ctx_get_device, "cuCtxGetDevice");
  bind(driver->ctx_set_current, "cuCtxSetCurrent");
  bind(driver->device_primary_ctx_retain, "cuDevicePrimaryCtxRetain");
  return driver;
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
  const Result result = pointer_get_attribute(&type, kMemoryType, reinterpret_cast<Address>(pointer));
  if (result == kInvalidValue || has_no_answer(result)) return Memory::unknown;
  check_cuda(result, "cuPointerGetAttribute");
  return type == 0 ? Memory::unknown : type == kHostMemory ? Memory::pinned : Memory::device;
}

void CudaDriver::ensure_context(const void* pointer) const {
  void* context = nullptr;
  if (!ctx_get_current || !ctx_set_current || ctx_get_current(&context) != kSuccess || context) return;
  const auto address = reinterpret_cast<Address>(pointer);
  if (pointer_get_attribute(&context, kContext, address) != kSuccess || !context) {
    if (!device_primary_ctx_retain) return;
    int device = 0;  // Memory from a pool belongs to a device and to no context.
    pointer_get_attribute(&device, kDeviceOrdinal, address);
    check_cuda(device_primary_ctx_retain(&context, device), "cuDevicePrimaryCtxRetain");
  }
  check_cuda(ctx_set_current(context), "cuCtxSetCurrent");
}

const CudaDriver* find_cuda_driver() {
  static LateLibrary<const CudaDriver> driver;
  return driver.find([] { return bind_loaded_driver().release(); });
}

void check_cuda(CudaDriver::Result result, const char* call) {
  ZDNN_CHECK(result == kSuccess, CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER, call, " failed with CUDA error ",
             result);
}

}  // namespace zdnn
