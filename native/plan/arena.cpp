#include "plan/arena.hpp"

#include <sys/mman.h>

#include "base/layout.hpp"
#include "base/status.hpp"

namespace zdnn {

char* Arena::reserve(int64_t bytes) {
  if (bytes <= capacity_) return block_.get();
  constexpr int64_t kPage = 4096, kHugePage = 2 << 20;
  const int64_t alignment = bytes >= kHugePage ? kHugePage : kPage;
  const int64_t size = round_up(bytes, alignment);
  capacity_ = 0;
  block_.reset();
  block_.reset(static_cast<char*>(std::aligned_alloc(alignment, size)));
  ZDNN_CHECK(block_, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED, "cannot allocate ", size,
             " bytes of scratch memory");
  if (alignment == kHugePage) madvise(block_.get(), size, MADV_HUGEPAGE);
  capacity_ = size;
  return block_.get();
}

}  // namespace zdnn
