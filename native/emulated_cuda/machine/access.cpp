#include "emulated_cuda/machine/access.hpp"

#include <cinttypes>

namespace emulated_cuda {
namespace {

constexpr const char* kSpaceNames[] = {"generic", "global", "shared", "local", "param"};

Space space_of(u64 address) {
  switch (address & ~(kSharedWindow - 1)) {
    case kSharedWindow: return Space::shared;
    case kLocalWindow: return Space::local;
    case kParamWindow: return Space::param;
    default: return Space::global;
  }
}

// The only region that the access may touch at this generic address. It is empty if there is none.
Region region_at(u64 address, int lane, const Warp& warp, const Instruction& instruction,
                 const Access& access) {
  const Block& block = *warp.block;
  const Space space = space_of(address);
  const bool is_call_parameter = access.space == Space::param && space == Space::local;
  if (access.space != Space::generic && access.space != space && !is_call_parameter) return {};
  if (space == Space::shared) return block.shared;
  if (space == Space::local) {
    return {kLocalWindow, block.kernel.local_bytes, warp.local + size_t{block.kernel.local_bytes} * lane};
  }
  if (space == Space::param) {
    const std::vector<char>& parameters = block.launch.parameters;
    return {kParamWindow, access.writes ? 0 : parameters.size(), const_cast<char*>(parameters.data())};
  }
  Region& recent = recent_global(warp, instruction);
  if (!recent.holds(address, 1)) recent = block.launch.find_global(address);
  return recent;
}

void locate_by_first_lane(const Warp& warp, const Instruction& instruction, const Access& access,
                          Pointers& pointers) {
  if (access.space != Space::shared) {
    const u64 address = warp.row<u64>(access.address)[__builtin_ctz(warp.active)] + access.offset;
    const Region region = region_at(address, 0, warp, instruction, access);
    const u32 lane_stride = region.address == kLocalWindow ? region.size : 0;
    if (locate_inside(region, region.address, lane_stride, warp, access, pointers)) return;
  }
  locate_each_lane(warp, instruction, access, pointers);
}

}  // namespace

void locate_elsewhere(const Warp& warp, const Instruction& instruction, const Access& access,
                      Pointers& pointers) {
  run_native<locate_by_first_lane>(warp, instruction, access, pointers);
}

void locate_each_lane(const Warp& warp, const Instruction& instruction, const Access& access,
                      Pointers& pointers) {
  for (int lane = 0; lane < kLanes; ++lane) {
    pointers.lane[lane] = pointers.spare;
    if (!warp.is_active(lane)) continue;
    const u64 base =
        access.wide_address ? warp.row<u64>(access.address)[lane] : warp.row(access.address)[lane];
    const bool is_shared = access.space == Space::shared;
    const u64 address = is_shared ? static_cast<u32>(base + access.offset) : base + access.offset;
    const u64 generic = is_shared ? kSharedWindow + address : address;
    const Region region = region_at(generic, lane, warp, instruction, access);
    const bool inside = region.holds(generic, access.bytes);
    if (!inside || address & (access.bytes - 1)) {
      warp.fault(instruction, lane, inside ? Fault::misaligned_address : Fault::illegal_address,
                 "%s %s of %u bytes at %#" PRIx64 " is %s", kSpaceNames[static_cast<int>(access.space)],
                 access.writes ? "write" : "read", access.bytes, address,
                 inside ? "misaligned" : "out of bounds");
    }
    pointers.lane[lane] = region.contents + (generic - region.address);
  }
}

}  // namespace emulated_cuda
