// The driver's one device and its one context, its errors, and the look-up of its functions.

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "hostcuda/driver.hpp"
#include "hostcuda/refusal.hpp"

namespace zdnn::hostcuda {

struct Context {};

Context* primary_context() {
  static Context context;
  return &context;
}

namespace {

// Each runtime asks for a driver at least as new as itself.
constexpr int kDriverVersion = 13000;

// Fixed in size, so that it outlives the thread-local destructors from which programs call CUDA.
struct ContextStack {
  static constexpr int kCapacity = 64;
  Context* entries[kCapacity];
  int depth;
};
thread_local ContextStack contexts;

Result check_device(int device) { return device == 0 ? kSuccess : kInvalidDevice; }

Result check_context(Context* context) { return context == primary_context() ? kSuccess : kInvalidContext; }

// The limits of compute capability 9.0, on which PyTorch and cudnn-frontend send the most work to cuDNN.
// A feature that is not listed is absent.
int device_attribute(int attribute) {
  switch (attribute) {
    case kCapabilityMajor: return 9;
    case kMaxThreadsPerBlock:
    case kMaxBlockX:
    case kMaxBlockY: return 1024;
    case kMaxBlockZ: return 64;
    case kMaxGridX:
    case kMaxPitch: return INT_MAX;
    case kMaxGridY:
    case kMaxGridZ: return 65535;
    case kSharedMemoryPerBlock: return 48 << 10;
    case kSharedMemoryPerBlockOptIn: return 227 << 10;
    case kSharedMemoryPerMultiprocessor: return 228 << 10;
    case kConstantMemory:
    case kRegistersPerBlock:
    case kRegistersPerMultiprocessor: return 64 << 10;
    case kWarpSize:
    case kTexturePitchAlignment:
    case kMaxBlocksPerMultiprocessor: return 32;
    case kTextureAlignment: return 512;
    case kMultiprocessors: return 132;
    case kMaxThreadsPerMultiprocessor: return 2048;
    case kClockRate:
    case kMemoryClockRate: return 1'000'000;
    case kMemoryBusWidth: return 128;
    case kL2CacheSize: return 32 << 20;
    case kCanMapHostMemory:
    case kUnifiedAddressing:
    case kManagedMemory:
    case kHostRegisterSupported: return 1;
    default: return 0;
  }
}

Result copy_text(char* out, int capacity, const char* text, int device) {
  if (!out || capacity <= 0) return kInvalidValue;
  std::snprintf(out, static_cast<size_t>(capacity), "%s", text);
  return check_device(device);
}

// The revision of `name` that a caller built for CUDA `version` expects. Every other function with a second
// revision has had it since before cuGetProcAddress, or kept its arguments.
const char* revision_suffix(const char* name, int version) {
  const auto is = [name](const char* other) { return std::strcmp(name, other) == 0; };
  if (is("cuGetProcAddress")) return version >= 12000 ? "_v2" : "";
  if (is("cuCtxGetDevice")) return version >= 13000 ? "_v2" : "";
  if (is("cuCtxCreate")) return version >= 12050 ? "_v4" : version >= 11040 ? "_v3" : "_v2";
  return "_v2";
}

void* find_export(const char* name, const char* suffix) {
  static void* const self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  char symbol[128];
  std::snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
  return dlsym(self, symbol);
}

}  // namespace

extern "C" {

// Tells libcudnn that this driver's device memory needs no staging.
void zdnnHostCuda() {}

int refuse_call(const char* function) {
  explain_refusal("called", function, kNoGpu);
  return kNotSupported;
}

Result cuGetExportTable(const void** table, const void*) {
  explain_refusal("holds", "a copy of NVIDIA's CUDA runtime",
                  "can replace only a shared one (link with nvcc -cudart shared)");
  answer(table, nullptr);
  return kNotSupported;
}

Result cuInit(unsigned flags) { return flags == 0 ? kSuccess : kInvalidValue; }
Result cuDriverGetVersion(int* version) { return answer(version, kDriverVersion); }
Result cuGetErrorString(int result, const char** text) { return answer(text, describe(result)); }

Result cuGetErrorName(int result, const char** name) {
  switch (result) {
    case kSuccess: return answer(name, "CUDA_SUCCESS");
    case kInvalidValue: return answer(name, "CUDA_ERROR_INVALID_VALUE");
    case kOutOfMemory: return answer(name, "CUDA_ERROR_OUT_OF_MEMORY");
    case kInvalidDevice: return answer(name, "CUDA_ERROR_INVALID_DEVICE");
    case kInvalidContext: return answer(name, "CUDA_ERROR_INVALID_CONTEXT");
    case kInvalidHandle: return answer(name, "CUDA_ERROR_INVALID_HANDLE");
    case kIllegalState: return answer(name, "CUDA_ERROR_ILLEGAL_STATE");
    case kCaptureUnsupported: return answer(name, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED");
    case kNotFound: return answer(name, "CUDA_ERROR_NOT_FOUND");
    case kAlreadyRegistered: return answer(name, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED");
    case kNotRegistered: return answer(name, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED");
    case kNotSupported: return answer(name, "CUDA_ERROR_NOT_SUPPORTED");
    default: return answer(name, "CUDA_ERROR_UNKNOWN");
  }
}

// An unknown name is no error: the caller learns of it from the null function and the status.
Result cuGetProcAddress_v2(const char* name, void** function, int version, unsigned long long, int* status) {
  if (!name || !function) return kInvalidValue;
  *function = find_export(name, revision_suffix(name, version));
  if (!*function) *function = find_export(name, "");
  answer(status, *function ? 0 : 1);
  return kSuccess;
}

Result cuGetProcAddress(const char* name, void** function, int version, unsigned long long flags) {
  const Result result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == kSuccess && !*function ? kNotFound : result;
}

Result cuDeviceGetCount(int* count) { return answer(count, 1); }
Result cuDeviceGet(int* device, int ordinal) { return ordinal == 0 ? answer(device, 0) : kInvalidDevice; }

Result cuDeviceGetName(char* name, int capacity, int device) {
  return copy_text(name, capacity, "zdnn host memory", device);
}

Result cuDeviceGetPCIBusId(char* id, int capacity, int device) {
  return copy_text(id, capacity, "0000:00:00.0", device);
}

Result cuDeviceGetUuid(char* uuid, int device) { return copy_text(uuid, 16, "zdnn-host-cuda0", device); }
Result cuDeviceGetUuid_v2(char* uuid, int device) { return cuDeviceGetUuid(uuid, device); }

Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (device != 0) return kInvalidDevice;
  return attribute > 0 ? answer(value, device_attribute(attribute)) : kInvalidValue;
}

Result cuDeviceComputeCapability(int* major, int* minor, int device) {
  const Result result = cuDeviceGetAttribute(major, kCapabilityMajor, device);
  return result == kSuccess ? cuDeviceGetAttribute(minor, kCapabilityMinor, device) : result;
}

Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
  if (!bytes) return kInvalidValue;
  return device == 0 ? cuMemGetInfo_v2(nullptr, bytes) : kInvalidDevice;
}

Result cuDevicePrimaryCtxRetain(Context** context, int device) {
  return device == 0 ? answer(context, primary_context()) : kInvalidDevice;
}

Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  answer(flags, 0);
  return device == 0 ? answer(active, 1) : kInvalidDevice;
}

Result cuDevicePrimaryCtxRelease(int device) { return check_device(device); }
Result cuDevicePrimaryCtxRelease_v2(int device) { return check_device(device); }
Result cuDevicePrimaryCtxSetFlags(int device, unsigned) { return check_device(device); }
Result cuDevicePrimaryCtxSetFlags_v2(int device, unsigned) { return check_device(device); }

Result cuCtxGetCurrent(Context** context) {
  return answer(context, contexts.depth > 0 ? contexts.entries[contexts.depth - 1] : nullptr);
}

Result cuCtxPushCurrent_v2(Context* context) {
  if (context != primary_context()) return kInvalidContext;
  if (contexts.depth == ContextStack::kCapacity) return kOutOfMemory;
  contexts.entries[contexts.depth++] = context;
  return kSuccess;
}

Result cuCtxPopCurrent_v2(Context** context) {
  if (contexts.depth == 0) return kInvalidContext;
  answer(context, contexts.entries[--contexts.depth]);
  return kSuccess;
}

Result cuCtxSetCurrent(Context* context) {
  if (context && context != primary_context()) return kInvalidContext;
  cuCtxPopCurrent_v2(nullptr);
  return context ? cuCtxPushCurrent_v2(context) : kSuccess;
}

Result cuCtxCreate_v2(Context** context, unsigned, int device) {
  const Result result = cuDevicePrimaryCtxRetain(context, device);
  return result == kSuccess ? cuCtxPushCurrent_v2(*context) : result;
}

Result cuCtxCreate_v3(Context** context, void*, int, unsigned flags, int device) {
  return cuCtxCreate_v2(context, flags, device);
}

Result cuCtxCreate_v4(Context** context, void*, unsigned flags, int device) {
  return cuCtxCreate_v2(context, flags, device);
}

Result cuCtxDestroy_v2(Context* context) {
  if (context == primary_context()) cuCtxPopCurrent_v2(nullptr);
  return check_context(context);
}

Result cuCtxGetDevice(int* device) { return contexts.depth > 0 ? answer(device, 0) : kInvalidContext; }
Result cuCtxGetDevice_v2(int* device, Context* context) {
  return context ? answer(device, 0) : cuCtxGetDevice(device);
}
Result cuCtxSynchronize() { return kSuccess; }
Result cuCtxSynchronize_v2(Context*) { return kSuccess; }

// This driver keeps no log, so a callback is never due. PyTorch registers one at start.
Result cuLogsRegisterCallback(void*, void* data, void** handle) {
  answer(handle, data);
  return kSuccess;
}

Result cuLogsUnregisterCallback(void*) { return kSuccess; }
Result cuProfilerStart() { return kSuccess; }
Result cuProfilerStop() { return kSuccess; }

}  // extern "C"
}  // namespace zdnn::hostcuda
