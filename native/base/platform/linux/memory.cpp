#include "base/platform/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace zdnn::platform {

void* allocate_aligned(size_t alignment, size_t bytes) { return std::aligned_alloc(alignment, bytes); }
void free_aligned(void* block) { std::free(block); }

void prefer_huge_pages(void* block, size_t bytes) { madvise(block, bytes, MADV_HUGEPAGE); }

bool can_map(size_t bytes) {
  void* probe =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (probe == MAP_FAILED) return false;
  munmap(probe, bytes);
  return true;
}

}  // namespace zdnn::platform
