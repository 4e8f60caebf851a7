// Large blocks of host memory.
#pragma once

#include <cstddef>

namespace zdnn::platform {

// `bytes` is a multiple of `alignment`. NULL if there is no room.
void* allocate_aligned(size_t alignment, size_t bytes);
void free_aligned(void* block);

// A hint, which the system may ignore.
void prefer_huge_pages(void* block, size_t bytes);

// Whether the process could map this much more memory now.
bool can_map(size_t bytes);

}  // namespace zdnn::platform
