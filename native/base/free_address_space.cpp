#include "base/free_address_space.hpp"

#include <sys/mman.h>

#include "base/status.hpp"

namespace zdnn {

void require_free_address_space(size_t bytes, const char* purpose) {
  void* probe =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ZDNN_CHECK(probe != MAP_FAILED, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
             "out of host memory: zdnn needs ", bytes, " bytes to ", purpose);
  munmap(probe, bytes);
}

}  // namespace zdnn
