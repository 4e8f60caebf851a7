#pragma once

#include <cstddef>

namespace zdnn {

// oneDNN's code generator does not check its allocations.
inline constexpr size_t kGeneratorBytes = 32 << 20;

// Fails as an allocation does, unless the process could map this much more memory. It stands before work in
// libraries that crash or exit when they run out. `purpose` completes "zdnn needs N bytes to ...".
void require_free_address_space(size_t bytes, const char* purpose);

}  // namespace zdnn
