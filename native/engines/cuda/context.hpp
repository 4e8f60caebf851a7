// One of the driver's contexts, and the modules that zdnn has loaded into it. Threads share it.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "engines/cuda/driver.hpp"
#include "providers/gpu/device.hpp"

namespace zdnn {

class CudaContext {
 public:
  // `raw` is the calling thread's current context. The driver has every call.
  static std::shared_ptr<CudaContext> of(const CudaDriver& driver, void* raw);

  CudaContext(const CudaDriver& driver, void* raw);

  // False once the program has destroyed or reset the context. Its handle may then be that of a new one, and
  // nothing that was made in it may be used or freed.
  bool is_alive() const;

  // Loads the kernel's module on first use. The context must be current.
  void* function(const gpu::Kernel& kernel);

  // cuBLAS handles are slow to make, and graphs may outlive their user, so they are lent and never destroyed.
  void* borrow_blas_handle();
  void return_blas_handle(void* handle);

  const CudaDriver& driver;
  void* const raw;
  int device = 0;
  std::string device_name;
  int multiprocessors = 0;
  int shared_bytes = 0;  // The most that one block may have.
  std::string obstacle;  // Why our kernels cannot run here; empty if they can.

 private:
  void probe();
  void* load(const gpu::Kernel& kernel) const;

  void* marker_ = nullptr;  // A variable in a module, which ends with the context.
  uint64_t marker_id_ = 0;
  std::mutex mutex_;
  std::map<size_t, void*> functions_;  // By the kernel's number.
  std::vector<void*> idle_blas_handles_;
};

}  // namespace zdnn
