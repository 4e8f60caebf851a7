#include "engines/level_zero/device_choice.hpp"

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/status.hpp"
#include "engines/cuda/driver.hpp"
#include "engines/level_zero/binding.hpp"
#include "engines/level_zero/device.hpp"
#include "engines/level_zero/level_zero.hpp"

namespace zdnn {
namespace {

constexpr cudnnStatus_t kMissing = CUDNN_STATUS_NOT_INITIALIZED;

int count_devices(ZdnnSyclKind kind) {
  int count = 0;
  check_sycl(sycl_module().count_devices(kind, &count), "list devices");
  return count;
}

struct Gpus {
  ZdnnSyclKind kind;
  int count;
};

// The cheap checks come first: loading the module takes a while.
Gpus find_gpus() {
  require_sycl_module();
  // SYCL's own setting can hide Level Zero. Its OpenCL backend works too, but cannot share a command list.
  const bool on_opencl = setting("ONEAPI_DEVICE_SELECTOR").rfind("opencl:", 0) == 0;
  ZDNN_CHECK(
      on_opencl || !LevelZero::load().gpus().empty(), kMissing,
      "Level Zero finds no Intel GPU: install its driver, the package libze-intel-gpu1, and check that "
      "this user may open /dev/dri/renderD*");
  ZDNN_CHECK(sycl_module().has_opencl_gpu(), kMissing,
             "Intel's OpenCL driver, which compiles oneDNN's kernels, is missing: install the package "
             "intel-opencl-icd");
  const ZdnnSyclKind kind = on_opencl ? ZDNN_SYCL_OPENCL_GPU : ZDNN_SYCL_LEVEL_ZERO_GPU;
  const int count = count_devices(kind);
  ZDNN_CHECK(
      count > 0, kMissing,
      "SYCL does not offer the Intel GPU: check ONEAPI_DEVICE_SELECTOR, and update the packages libze1 "
      "and libze-intel-gpu1");
  return {kind, count};
}

// A CUDA layer on Level Zero numbers its devices as we do, so the thread's current one is the best guess.
int current_gpu(int count) {
  const CudaDriver* driver = find_cuda_driver();
  int ordinal = 0;
  const bool known = driver && driver->ctx_get_device && driver->ctx_get_device(&ordinal) == 0;
  return known && ordinal >= 0 && ordinal < count ? ordinal : 0;
}

// A negative `index` leaves the choice open.
DeviceChoice gpu(int index = -1) {
  static const Gpus gpus = find_gpus();
  ZDNN_CHECK(index < gpus.count, kMissing, "the Intel GPUs here are numbered 0 to ", gpus.count - 1);
  return {gpus.kind, index >= 0 ? index : current_gpu(gpus.count)};
}

DeviceChoice sycl_cpu() {
  static const int count = count_devices(ZDNN_SYCL_CPU);
  ZDNN_CHECK(
      count > 0, kMissing,
      "SYCL offers no CPU device: it needs the package intel-opencl-rt, which `zdnn install-gpu` fetches, "
      "and must be chosen before anything else in the process starts OpenCL");
  return {ZDNN_SYCL_CPU, 0};
}

bool has_usable_gpu() {
  try {
    const DeviceChoice choice = gpu();
    if (!latest_bound_engine()) Device::own(choice.kind, choice.index);
    return true;
  } catch (const Error& error) {
    ZDNN_TRACE("ZDNN_DEVICE=auto takes the CPU, because ", error.reason);
    return false;
  }
}

}  // namespace

std::optional<DeviceChoice> choose_device(const Request& request) {
  if (request.wish == Request::unwanted) return std::nullopt;
  if (request.wish == Request::automatic) {
    static const bool usable = has_usable_gpu();
    return usable ? std::optional(gpu()) : std::nullopt;
  }
  const std::string& value = request.value;
  try {
    return value == "sycl-cpu" ? sycl_cpu() : gpu(request.number);
  } catch (const Error& error) {
    fail(error.status, {"ZDNN_DEVICE is '", value, "', but ", error.reason});
  }
}

}  // namespace zdnn
