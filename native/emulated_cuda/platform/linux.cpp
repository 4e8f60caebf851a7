#include <sys/mman.h>

#include "emulated_cuda/platform/pages.hpp"

namespace emulated_cuda {

void* map_pages(size_t bytes, bool are_accessible) {
  const int access = are_accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
  void* pages = mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void unmap_pages(void* pages, size_t bytes) { munmap(pages, bytes); }

}  // namespace emulated_cuda
