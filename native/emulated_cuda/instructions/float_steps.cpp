#include "emulated_cuda/instructions/float_steps.hpp"

#include <cfenv>

#include "emulated_cuda/instructions/lanewise.hpp"

namespace emulated_cuda {

int rounding_direction(std::string_view modifier) {
  const std::string_view name = modifier.substr(0, 2);
  return name == "rz" ? FE_TOWARDZERO : name == "rm" ? FE_DOWNWARD : name == "rp" ? FE_UPWARD : FE_TONEAREST;
}

void set_rounding(Instruction& instruction, int direction) {
  if (direction == FE_TONEAREST) return;
  instruction.wrapped = instruction.run;
  instruction.detail = direction;
  instruction.run = [](Warp& warp, const Instruction& self) {
    std::fesetround(self.detail);
    self.wrapped(warp, self);
    std::fesetround(FE_TONEAREST);
  };
}

Handler flush_subnormals(const Type& type) {
  if (type == "f64") return lanewise([](u64 a) { return a & 0x7ffull << 52 ? a : a & 1ull << 63; });
  if (type == "f32") return lanewise([](u32 a) { return a & 0x7f800000 ? a : a & 0x80000000; });
  return lanewise([](u32 a) {
    return a & ((a & 0x7c00 ? 0xffff : 0x8000) | (a & 0x7c000000 ? 0xffff0000 : 0x80000000));
  });
}

Handler clamp_to_unit(const Type& type) {
  if (type == "f32" || type == "f64") {
    return for_float(type, [](auto t) {
      return lanewise([](decltype(t) a) { return a > 1 ? 1 : a > 0 ? a : 0; });
    });
  }
  return lanewise([](u32 pair) {
    constexpr u32 kOne = 0x3c00, kInfinity = 0x7c00;  // NaNs and negative numbers have larger bits.
    const auto clamp = [](u32 half) { return half > kInfinity ? 0 : half > kOne ? kOne : half; };
    return clamp(pair & 0xffff) | clamp(pair >> 16) << 16;
  });
}

Handler widen_to_f32(const Type& type) {
  return for_16_bit_float(
      type, [](auto format) { return lanewise([](u32 a) { return decltype(format)::decode(a); }); });
}

}  // namespace emulated_cuda
