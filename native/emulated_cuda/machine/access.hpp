// Turns a warp's addresses into host pointers, and checks their bounds and alignment.
#pragma once

#include "emulated_cuda/machine/warp.hpp"

namespace emulated_cuda {

struct Access {
  Row address;
  s32 offset;
  bool wide_address;
  Space space;
  u32 bytes;  // A power of two, to which the address must be aligned.
  bool writes;
};

inline Access first_operand(const Instruction& instruction, u32 bytes, bool writes) {
  return {
      instruction.in[0], instruction.offset[0], instruction.wide_address, instruction.space, bytes, writes};
}

// Inactive lanes point at spare bytes, so that a loop may read or write through all 32 pointers.
struct Pointers {
  alignas(64) char* lane[kLanes];
  alignas(32) char spare[32];
};

// Serves any mix of spaces and allocations, and reports faults.
__attribute__((noinline)) void locate_each_lane(const Warp&, const Instruction&, const Access&, Pointers&);

// Returns false unless all active lanes are aligned and inside the region.
template <class Address>
bool locate_inside(const Region& region, Address region_start, const Warp& warp, const Access& access,
                   Pointers& pointers) {
  if (region.size < access.bytes) return false;
  const u64 last = region.size - access.bytes, active = warp.active;
  const Address shift = access.offset - region_start;
  const u64 contents = reinterpret_cast<u64>(region.contents), spare = reinterpret_cast<u64>(pointers.spare);
  u64* __restrict located = reinterpret_cast<u64*>(pointers.lane);
  u64 all_offsets = 0, all_margins = 0;  // Either gets its sign bit from a lane outside the region.
  const auto visit = [&](const auto* addresses) {
    for (u64 lane = 0; lane < kLanes; ++lane) {
      const u64 used = -(active >> lane & 1);
      const u64 offset = static_cast<Address>(addresses[lane] + shift) & used;
      all_offsets |= offset;
      all_margins |= last - offset;
      located[lane] = offset + ((contents & used) | (spare & ~used));
    }
  };
  access.wide_address ? visit(warp.row<u64>(access.address)) : visit(warp.row<u32>(access.address));
  return static_cast<s64>(all_offsets | all_margins) >= 0 &&
         !((all_offsets | region_start) & (access.bytes - 1));
}

inline Region& recent_global(const Warp& warp, const Instruction& instruction) {
  auto& recent = warp.block->recent_globals;
  return recent[instruction.line % recent.size()];
}

inline void locate(const Warp& warp, const Instruction& instruction, const Access& access,
                   Pointers& pointers) {
  if (access.space == Space::shared) {
    if (locate_inside<u32>(warp.block->shared, kFirstSharedAddress, warp, access, pointers)) return;
  } else if (access.space == Space::global || access.space == Space::generic) {
    const Region& region = recent_global(warp, instruction);
    if (locate_inside<u64>(region, region.address, warp, access, pointers)) return;
  }
  locate_each_lane(warp, instruction, access, pointers);
}

}  // namespace emulated_cuda
