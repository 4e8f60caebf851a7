// How a call of cuBLAS or cuBLASLt ends.
#pragma once

#include <new>
#include <string>

namespace zdnn::hostcuda::blas {

enum Status : int {
  kSuccess = 0,
  kNotInitialized = 1,
  kAllocationFailed = 3,
  kInvalidValue = 7,
  kExecutionFailed = 13,
  kNotSupported = 15,
};

const char* status_name(int status);

struct Failure {
  Status status;
  std::string limit;  // Completes "the program called FUNCTION, but --host-cuda ...".
};

// Throws the failure of a call that cuBLAS itself would reject. `need` completes "needs ...".
inline void require(bool holds, const char* need) {
  if (!holds) throw Failure{kInvalidValue, std::string("needs ") + need};
}

// Throws the failure of a valid call that is not served. `feature` completes "has no ...".
inline void require_support(bool is_supported, const char* feature) {
  if (!is_supported) throw Failure{kNotSupported, std::string("has no ") + feature};
}

// Explains and counts the failure, and returns its status.
Status report(const char* function, const Failure& failure);

// The status of the last failure on this thread, which is then forgotten.
Status take_last_status();

// Runs the body of an exported function, and turns what it throws into a status.
template <typename Body>
Status guarded(const char* function, Body body) {
  try {
    body();
    return kSuccess;
  } catch (const Failure& failure) {
    return report(function, failure);
  } catch (const std::bad_alloc&) {
    return report(function, {kAllocationFailed, "is out of memory"});
  }
}

template <typename T, typename Value>
Status answer(T* out, Value value) {
  if (!out) return kInvalidValue;
  *out = static_cast<T>(value);
  return kSuccess;
}

// For cublasGetProperty: 0 asks for the major version, 1 for the minor one and 2 for the patch level.
inline Status answer_version_part(int part, int major, int* value) {
  return part < 0 || part > 2 ? kInvalidValue : answer(value, part == 0 ? major : 0);
}

}  // namespace zdnn::hostcuda::blas
