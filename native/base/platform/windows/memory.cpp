#include "base/platform/memory.hpp"

#include <malloc.h>

#include "base/platform/windows/win32.hpp"

namespace zdnn::platform {

void* allocate_aligned(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }
void free_aligned(void* block) { _aligned_free(block); }

// Windows gives large pages only to users who have a special privilege.
void prefer_huge_pages(void*, size_t) {}

bool can_map(size_t bytes) {
  void* probe = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  return probe && VirtualFree(probe, 0, MEM_RELEASE);
}

}  // namespace zdnn::platform
