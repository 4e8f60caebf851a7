#include <windows.h>

#include "emulated_cuda/platform/pages.hpp"

namespace emulated_cuda {

void* map_pages(size_t bytes, bool are_accessible) {
  return are_accessible ? VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)
                        : VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

void unmap_pages(void* pages, size_t) { VirtualFree(pages, 0, MEM_RELEASE); }

}  // namespace emulated_cuda
