// Runs a kernel's grid on the calling thread.
#pragma once

#include <functional>

#include "emulated_cuda/machine/kernel.hpp"

namespace emulated_cuda {

// A range of device addresses, and where the host keeps its contents.
struct Region {
  u64 address = 0;
  u64 size = 0;
  char* contents = nullptr;

  bool holds(u64 start, u64 bytes) const {
    return start - address < size && bytes <= size - (start - address);
  }
};

struct Launch {
  Dim3 grid, block;
  u32 dynamic_shared_bytes;
  std::vector<char> parameters;
  std::function<Region(u64)> find_global;  // Gives an empty region for an address that is not allocated.
};

struct Fault {
  // The values are CUDA's error codes.
  enum Kind { illegal_address = 700, illegal_instruction = 715, misaligned_address = 716, failed = 719 } kind;
  std::string message;
};

// Throws a Fault.
void run_grid(const Kernel& kernel, const Launch& launch);

}  // namespace emulated_cuda
