#pragma once

#include <cstdint>

namespace zdnn {

inline constexpr int64_t kCacheLineBytes = 64;

// The nearest cache that a line is brought to. The values are __builtin_prefetch's localities.
enum class Cache { first = 3, second = 2 };

// Asks for `bytes` bytes from `start + offset` on. They need not be mapped.
template <Cache kCache>
[[gnu::always_inline]] inline void prefetch(const void* start, int64_t offset, int64_t bytes) {
  const uintptr_t first = reinterpret_cast<uintptr_t>(start) + offset;
  for (uintptr_t line = first; line < first + bytes; line += kCacheLineBytes)
    __builtin_prefetch(reinterpret_cast<const void*>(line), 0, static_cast<int>(kCache));
}

}  // namespace zdnn
