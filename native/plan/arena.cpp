#include "plan/arena.hpp"

#include "base/layout.hpp"
#include "base/platform/memory.hpp"
#include "base/status.hpp"

namespace zdnn {

char* Arena::reserve(int64_t bytes) {
  if (bytes <= capacity_) return block_.get();
  constexpr int64_t kPage = 4096, kHugePage = 2 << 20;
  const int64_t alignment = bytes >= kHugePage ? kHugePage : kPage;
  const int64_t size = round_up(bytes, alignment);
  capacity_ = 0;
  block_.reset();
  block_ = {static_cast<char*>(platform::allocate_aligned(alignment, size)), platform::free_aligned};
  ZDNN_CHECK(block_, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED, "cannot allocate ", size,
             " bytes of scratch memory");
  if (alignment == kHugePage) platform::prefer_huge_pages(block_.get(), size);
  capacity_ = size;
  return block_.get();
}

}  // namespace zdnn
