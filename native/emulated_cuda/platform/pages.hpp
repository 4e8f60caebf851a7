// Pages straight from the operating system.
#pragma once

#include <cstddef>

namespace emulated_cuda {

// NULL if there is no room. Unless they are accessible, touching them faults.
void* map_pages(size_t bytes, bool are_accessible);
void unmap_pages(void* pages, size_t bytes);

}  // namespace emulated_cuda
