#include "base/free_address_space.hpp"

#include "base/platform/memory.hpp"
#include "base/status.hpp"

namespace zdnn {

void require_free_address_space(size_t bytes, const char* purpose) {
  ZDNN_CHECK(platform::can_map(bytes), CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
             "out of host memory: zdnn needs ", bytes, " bytes to ", purpose);
}

}  // namespace zdnn
