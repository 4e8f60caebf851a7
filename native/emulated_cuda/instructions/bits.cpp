// Moves, logic, shifts and bit fields.
#include <algorithm>

#include "emulated_cuda/instructions/decoder.hpp"
#include "emulated_cuda/instructions/lanewise.hpp"

namespace emulated_cuda {
namespace {

template <class T>
constexpr u32 kWidth = 8 * sizeof(T);

// The lowest `count` bits, for any count.
template <class T>
T low_bits(u32 count) {
  return ((T{1} << count % kWidth<T>)-1) | -T{count >= kWidth<T>};
}

// The bit field at `start`, cut off at the top of T.
template <class T>
T field_mask(u32 start, u32 length) {
  return low_bits<T>(start + length) & ~low_bits<T>(start);
}

void pack(Decoder& d, const Type& type, size_t count) {
  const Type part = bits_type(type.width / count);
  const Row result = d.destination(0, type);
  Row packed = d.builder.constant(0, type.wide());
  for (size_t i = 0; i < count; ++i) {
    const auto make = [](auto zero) {
      using T = decltype(zero);
      return lanewise(
          [](T so_far, u32 element, u32 mask, u32 shift) { return so_far | T{element & mask} << shift; });
    };
    const Row next = i + 1 == count ? result : d.builder.new_row(type.wide());
    d.emit(for_word(type, make), {next},
           {packed, d.source(d.operand(1).elements[i], part),
            d.builder.constant(low_bits<u32>(part.width), false), d.builder.constant(i * part.width, false)});
    packed = next;
  }
}

void unpack(Decoder& d, const Type& type, size_t count) {
  const Type part = bits_type(type.width / count);
  const Row packed = d.source(1, type);
  const auto make = [](auto t) {
    return lanewise([](decltype(t) a, u32 shift) -> u32 { return a >> shift; });
  };
  for (size_t i = 0; i < count; ++i) {
    d.emit(for_word(type, make), {d.destination(d.operand(0).elements[i], part)},
           {packed, d.builder.constant(i * part.width, false)});
  }
}

void move(Decoder& d) {
  const Type type = d.take_type("b32 b64 b16 pred u16 u32 u64 s16 s32 s64 f32 f64");
  const bool unpacks = d.operand(0).kind == Operand::list;
  if (!unpacks && d.operand(1).kind != Operand::list)
    return d.copy(d.destination(0, type), d.source(1, type), type);
  const size_t count = d.operand(unpacks ? 0 : 1).elements.size();
  if (type.kind != Type::bits || (count != 2 && count != 4) || type.width / count < 8) {
    d.refuse("only a bit type can be packed, from 2 or 4 parts");
  }
  unpacks ? unpack(d, type, count) : pack(d, type, count);
}

// and, or, xor and not.
void logic(Decoder& d) {
  const Type type = d.take_type("pred b16 b32 b64");
  const auto make = [&](auto zero) {
    using T = decltype(zero);
    if (d.opcode() == "and") return lanewise([](T a, T b) { return a & b; });
    if (d.opcode() == "or") return lanewise([](T a, T b) { return a | b; });
    if (d.opcode() == "xor") return lanewise([](T a, T b) { return a ^ b; });
    return lanewise([](T a) { return ~a; });
  };
  d.emit_uniform(for_word(type, make), type, d.opcode() == "not" ? 1 : 2);
}

void emit_shift(Decoder& d, Handler shift, const Type& type) {
  d.emit(shift, {d.destination(0, type)}, {d.source(1, type), d.source(2, bits_type(32))});
}

void shift_left(Decoder& d) {
  const Type type = d.take_type(kBitTypes);
  const auto make = [](auto zero) {
    using T = decltype(zero);
    return lanewise([](T a, u32 count) { return (a << (T{count} % kWidth<T>)) & -T{count < kWidth<T>}; });
  };
  emit_shift(d, for_word(type, make), type);
}

void shift_right(Decoder& d) {
  const Type type = d.take_type("b16 b32 b64 u16 u32 u64 s16 s32 s64");
  const auto make = [](auto zero) {
    using T = decltype(zero);
    return lanewise([](T a, u32 count) -> Stored<T> {
      const Stored<T> shifted = a >> static_cast<Stored<T>>(count < kWidth<T> ? count : kWidth<T> - 1);
      return std::is_signed_v<T> || count < kWidth<T> ? shifted : 0;
    });
  };
  emit_shift(d, for_integer(type, make), type);
}

void funnel_shift(Decoder& d) {
  const Type type = d.take_type("b32");
  const bool left = d.require("l r") == "l";
  const Handler limit = d.require("clamp wrap") == "clamp" ? lanewise([](u32 n) { return n < 32 ? n : 32; })
                                                           : lanewise([](u32 n) { return n % 32; });
  const Row count = d.compute(limit, type, {d.source(3, type)});
  d.emit(
      left ? lanewise([](u32 low, u32 high, u32 n) -> u32 { return (u64{high} << 32 | low) << n % 64 >> 32; })
           : lanewise([](u32 low, u32 high, u32 n) -> u32 { return (u64{high} << 32 | low) >> n % 64; }),
      {d.destination(0, type)}, {d.source(1, type), d.source(2, type), count});
}

void permute_bytes(Decoder& d) {
  const Handler permute = lanewise([](u32 low, u32 high, u32 selectors) {
    u32 result = 0;

#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const u32 selector = selectors >> 4 * i;
      const u32 byte = (selector & 4 ? high : low) >> 8 * (selector & 3) & 0xff;
      result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
  });
  d.emit_uniform(permute, d.take_type("b32"), 3);
}

void extract_field(Decoder& d) {
  const Type type = d.take_type("u32 u64 s32 s64"), word = bits_type(32);
  if (type == "u32") {  // The usual case, in a form that vectorises.
    const Handler extract = lanewise([](u32 a, u32 start, u32 length) {
      return a >> start % 32 & low_bits<u32>(length & 0xff) & -u32{(start & 0xff) < 32};
    });
    return d.emit_uniform(extract, type, 3);
  }
  const auto make = [](auto zero) {
    using T = decltype(zero);
    return lanewise([](T a, u8 start, u8 length, bool is_signed) -> T {
      const u32 top = kWidth<T> - 1;
      const T field = (a & field_mask<T>(start, length)) >> std::min<u32>(start, top);
      const bool negative = is_signed && length && a >> std::min<u32>(start + length - 1, top) & 1;
      const u32 copied = start > top ? 0 : std::min<u32>(length, kWidth<T> - start);
      return negative ? field | ~low_bits<T>(copied) : field;
    });
  };
  d.emit(
      for_word(type, make), {d.destination(0, type)},
      {d.source(1, type), d.source(2, word), d.source(3, word), d.builder.constant(type.is_signed(), false)});
}

void insert_field(Decoder& d) {
  const Type type = d.take_type("b32 b64"), word = bits_type(32);
  const auto make = [](auto zero) {
    using T = decltype(zero);
    return lanewise([](T field, T base, u8 start, u8 length) -> T {
      const T mask = field_mask<T>(start, length);
      return (base & ~mask) | (field << start % kWidth<T> & mask);
    });
  };
  d.emit(for_word(type, make), {d.destination(0, type)},
         {d.source(1, type), d.source(2, type), d.source(3, word), d.source(4, word)});
}

// popc, clz and bfind.shiftamt.
void count_bits(Decoder& d) {
  const bool finds = d.opcode() == "bfind";
  if (finds) d.require("shiftamt");
  const Type type = d.take_type(finds ? "u32" : "b32 b64");
  const auto make = [&](auto zero) {
    using T = decltype(zero);
    if (finds) return lanewise([](u32 a) -> u32 { return a ? __builtin_clz(a) : -1; });
    if (d.opcode() == "popc") return lanewise([](T a) -> u32 { return __builtin_popcountll(a); });
    return lanewise([](T a) -> u32 { return a ? __builtin_clzll(a) - (64 - kWidth<T>) : kWidth<T>; });
  };
  d.emit(for_word(type, make), {d.destination(0, bits_type(32))}, d.sources(1, type));
}

void reverse_bits(Decoder& d) {
  const Type type = d.take_type("b32 b64");
  const auto make = [](auto zero) {
    using T = decltype(zero);
    return lanewise([](T a) {
      T reversed = 0;
      for (; a; a &= a - 1) reversed |= T{1} << (kWidth<T> - 1 - __builtin_ctzll(a));
      return reversed;
    });
  };
  d.emit_uniform(for_word(type, make), type, 1);
}

}  // namespace

void add_bit_opcodes(Opcodes& opcodes) {
  opcodes.insert({{"mov", move},
                  {"and", logic},
                  {"or", logic},
                  {"xor", logic},
                  {"not", logic},
                  {"shl", shift_left},
                  {"shr", shift_right},
                  {"shf", funnel_shift},
                  {"prmt", permute_bytes},
                  {"bfe", extract_field},
                  {"bfi", insert_field},
                  {"popc", count_bits},
                  {"clz", count_bits},
                  {"bfind", count_bits},
                  {"brev", reverse_bits}});
}

}  // namespace emulated_cuda
