// Initialisation, the devices, and the names of errors.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "emulated_cuda/driver/driver.hpp"

namespace emulated_cuda {
namespace {

constexpr std::pair<int, const char*> kErrorNames[] = {
    {0, "CUDA_SUCCESS"},
    {1, "CUDA_ERROR_INVALID_VALUE"},
    {2, "CUDA_ERROR_OUT_OF_MEMORY"},
    {3, "CUDA_ERROR_NOT_INITIALIZED"},
    {4, "CUDA_ERROR_DEINITIALIZED"},
    {100, "CUDA_ERROR_NO_DEVICE"},
    {101, "CUDA_ERROR_INVALID_DEVICE"},
    {201, "CUDA_ERROR_INVALID_CONTEXT"},
    {218, "CUDA_ERROR_INVALID_PTX"},
    {400, "CUDA_ERROR_INVALID_HANDLE"},
    {401, "CUDA_ERROR_ILLEGAL_STATE"},
    {500, "CUDA_ERROR_NOT_FOUND"},
    {600, "CUDA_ERROR_NOT_READY"},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"},
    {709, "CUDA_ERROR_CONTEXT_IS_DESTROYED"},
    {715, "CUDA_ERROR_ILLEGAL_INSTRUCTION"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {719, "CUDA_ERROR_LAUNCH_FAILED"},
    {801, "CUDA_ERROR_NOT_SUPPORTED"},
    {900, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
    {901, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"},
    {902, "CUDA_ERROR_STREAM_CAPTURE_MERGE"},
    {903, "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED"},
    {904, "CUDA_ERROR_STREAM_CAPTURE_UNJOINED"},
    {905, "CUDA_ERROR_STREAM_CAPTURE_ISOLATION"},
    {906, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"},
    {907, "CUDA_ERROR_CAPTURED_EVENT"},
    {908, "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD"},
    {999, "CUDA_ERROR_UNKNOWN"},
};

void name_error(int error, const char** name) {
  required(name) = nullptr;
  for (const auto& [code, text] : kErrorNames) {
    if (code == error) *name = text;
  }
  require(*name);
}

int attribute_value(int attribute) {
  switch (attribute) {
    case 1: return 1024;  // Threads in a block.
    case 2 ... 4: return kMaxBlock[attribute - 2];
    case 5 ... 7: return kMaxGrid[attribute - 5];
    case 8: return model().is_zluda ? model().shared_bytes_with_opt_in : kDefaultSharedBytes;
    case 9: return 64 << 10;  // Constant memory.
    case 10: return kLanes;
    case 12:                   // Registers of a block,
    case 82: return 64 << 10;  // and of a multiprocessor.
    case 13: return 1000000;   // The clock, in kHz.
    case 16: return model().multiprocessors;
    case 19:                  // Pinned memory is mapped,
    case 31:                  // kernels run concurrently,
    case 41: return 1;        // and addressing is unified.
    case 38: return 4 << 20;  // The L2 cache.
    case 39: return 2048;     // Threads on a multiprocessor.
    case 75: return 8;        // The compute capability's major and minor numbers.
    case 76: return model().is_zluda ? 5 : 0;
    case 81:  // Shared memory of a multiprocessor, and of a block that opts in.
    case 97: return model().shared_bytes_with_opt_in;
    case 106: return 32;  // Blocks on a multiprocessor.
    default: require(attribute > 0 && attribute < 150); return 0;
  }
}

Model read_model() {
  const char* device = std::getenv("EMULATED_CUDA_DEVICE");
  const char* multiprocessors = std::getenv("EMULATED_CUDA_MULTIPROCESSORS");
  const bool is_zluda = device && std::string_view(device) == "zluda";
  return {is_zluda, multiprocessors ? std::max(1, std::atoi(multiprocessors)) : 4,
          (is_zluda ? 64 : 163) << 10};
}

}  // namespace

const Model& model() {
  static const Model chosen = read_model();
  return chosen;
}

void check_device(int device) { require(device >= 0 && device < kDevices, kInvalidDevice); }

EXPORT int cuInit(unsigned flags) {
  return entry_before_init(__func__, [&] {
    require(!flags);
    driver().initialized = true;
  });
}

EXPORT int cuDriverGetVersion(int* version) {
  return entry_before_init(__func__, [&] { required(version) = 13000; });
}

// ZLUDA has only cuGetErrorString.
EXPORT int cuGetErrorName(int, const char**) { return kNotSupported; }

EXPORT int cuGetErrorString(int error, const char** text) {
  return entry_before_init(__func__, [&] { name_error(error, text); });
}

EXPORT int cuDeviceGetCount(int* count) {
  return entry(__func__, [&] { required(count) = kDevices; });
}

EXPORT int cuDeviceGet(int* device, int ordinal) {
  return entry(__func__, [&] {
    check_device(ordinal);
    required(device) = ordinal;
  });
}

EXPORT int cuDeviceGetName(char* name, int length, int device) {
  return entry(__func__, [&] {
    check_device(device);
    require(name && length > 0);
    std::snprintf(name, length, "Emulated GPU %d%s", device, model().is_zluda ? " [ZLUDA]" : "");
  });
}

EXPORT int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return entry(__func__, [&] {
    check_device(device);
    required(value) = attribute_value(attribute);
  });
}

}  // namespace emulated_cuda
