// atom and membar. One warp runs at a time, so every access is atomic and every fence already holds.
#include <algorithm>

#include "emulated_cuda/instructions/decoder.hpp"
#include "emulated_cuda/instructions/lanewise.hpp"
#include "emulated_cuda/machine/access.hpp"

namespace emulated_cuda {
namespace {

enum Operation { kAdd, kMin, kMax, kAnd, kOr, kXor, kExchange, kCompareAndSwap, kIncrement, kDecrement };
constexpr std::pair<std::string_view, std::string_view> kNamesAndTypes[] = {
    {"add", "u32 s32 u64 f32 f64 f16 f16x2 bf16"},
    {"min", "u32 s32 u64 s64"},
    {"max", "u32 s32 u64 s64"},
    {"and", "b32 b64"},
    {"or", "b32 b64"},
    {"xor", "b32 b64"},
    {"exch", "b32 b64"},
    {"cas", "b32 b64"},
    {"inc", "u32"},
    {"dec", "u32"}};

template <class T>
T update_integer(u32 operation, T old, T b, T c) {
  switch (operation) {
    case kAdd: return old + b;
    case kMin: return std::min(old, b);
    case kMax: return std::max(old, b);
    case kAnd: return old & b;
    case kOr: return old | b;
    case kXor: return old ^ b;
    case kExchange: return b;
    case kCompareAndSwap: return old == b ? c : old;
    case kIncrement: return old >= b ? 0 : old + 1;
    default: return old == 0 || old > b ? b : old - 1;
  }
}

template <class T>
T add_float(u32, T old, T b, T) {
  return old + b;
}

template <class Format, class T>
T add_16_bit_floats(u32, T old, T b, T) {
  const auto half = [&](int shift) {
    return Format::encode(Format::decode(old >> shift) + Format::decode(b >> shift)) << shift;
  };
  return half(0) | half(16);
}

template <class T, T (*update)(u32, T, T, T)>
void atomic(Warp& warp, const Instruction& instruction) {
  Pointers at;
  locate_elsewhere(warp, instruction, first_operand(instruction, sizeof(T), true), at);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!warp.is_active(lane)) continue;
    T& target = *reinterpret_cast<T*>(at.lane[lane]);
    const T old = target;
    target = update(instruction.detail, old, warp.row<Stored<T>>(instruction.in[1])[lane],
                    warp.row<Stored<T>>(instruction.in[2])[lane]);
    warp.row<Stored<T>>(instruction.out[0])[lane] = old;
  }
}

Handler atomic_handler(const Type& type) {
  if (type == "f16") return atomic<u16, add_16_bit_floats<Half>>;
  if (type == "bf16") return atomic<u16, add_16_bit_floats<BFloat>>;
  if (type == "f16x2") return atomic<u32, add_16_bit_floats<Half>>;
  if (type.is_integer())
    return for_integer(type, [](auto t) -> Handler { return atomic<decltype(t), update_integer>; });
  return for_float(type, [](auto t) -> Handler { return atomic<decltype(t), add_float>; });
}

void decode_atomic(Decoder& d) {
  d.take_one_of("relaxed acquire release acq_rel");
  d.take_one_of("cta gpu sys");
  const Space space = d.take_space("global shared shared::cta");
  const std::string_view name = d.require("add min max and or xor exch cas inc dec");
  u32 operation = 0;
  while (kNamesAndTypes[operation].first != name) ++operation;
  const Type type = d.take_type(kNamesAndTypes[operation].second);
  if (type.pair || type.width == 16) d.require("noftz");
  const std::vector<Row> values = {d.source(2, type), d.source(operation == kCompareAndSwap ? 3 : 2, type)};
  d.emit_access(atomic_handler(type), {d.destination(0, type)}, d.address(1, space), values).detail =
      operation;
}

}  // namespace

void add_atomic_opcodes(Opcodes& opcodes) {
  opcodes["atom"] = decode_atomic;
  opcodes["membar"] = [](Decoder& d) { d.require("cta gl sys"); };
}

}  // namespace emulated_cuda
