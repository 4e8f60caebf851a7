// Integer arithmetic.
#include <algorithm>

#include "emulated_cuda/instructions/decoder.hpp"
#include "emulated_cuda/instructions/lanewise.hpp"

namespace emulated_cuda {
namespace {

template <class T>
using Doubled = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 8, __int128, std::conditional_t<sizeof(T) == 4, s64, s32>>,
    std::conditional_t<sizeof(T) == 8, unsigned __int128, std::conditional_t<sizeof(T) == 4, u64, u32>>>;

Handler addition(const Type& type) {
  return for_word(type, [](auto t) { return lanewise([](decltype(t) a, decltype(t) b) { return a + b; }); });
}

s32 saturate(s64 value) { return std::clamp<s64>(value, INT32_MIN, INT32_MAX); }

void add(Decoder& d) {
  const Type type = d.take_type(kIntegerTypes);
  const bool saturates = type == "s32" && d.take("sat");
  d.emit_uniform(saturates ? lanewise([](s32 a, s32 b) { return saturate(s64{a} + b); }) : addition(type),
                 type, 2);
}

void subtract(Decoder& d) {
  const Type type = d.take_type(kIntegerTypes);
  if (type == "s32" && d.take("sat")) {
    return d.emit_uniform(lanewise([](s32 a, s32 b) { return saturate(s64{a} - b); }), type, 2);
  }
  const auto make = [](auto t) { return lanewise([](decltype(t) a, decltype(t) b) { return a - b; }); };
  d.emit_uniform(for_word(type, make), type, 2);
}

Handler product(std::string_view part, const Type& type) {
  if (part == "lo") {
    return for_word(type,
                    [](auto t) { return lanewise([](decltype(t) a, decltype(t) b) { return a * b; }); });
  }
  return for_integer(type, [&](auto zero) -> Handler {
    using T = decltype(zero);
    if constexpr (sizeof(T) < 8) {
      if (part == "wide") return lanewise([](T a, T b) { return Doubled<T>{a} * b; });
    }
    return lanewise([](T a, T b) -> T { return Doubled<T>{a} * b >> 8 * sizeof(T); });
  });
}

// mul and mad.
void multiply(Decoder& d) {
  const Type type = d.take_type(kIntegerTypes);
  const std::string_view part = d.require(type.wide() ? "lo hi" : "lo hi wide");
  const Type result = part == "wide" ? bits_type(2 * type.width) : type;
  if (d.opcode() == "mul") {
    d.emit(product(part, type), {d.destination(0, result)}, d.sources(2, type));
  } else if (part == "lo") {
    const auto make = [](auto zero) {
      using T = decltype(zero);
      return lanewise([](T a, T b, T c) { return a * b + c; });
    };
    d.emit_uniform(for_word(type, make), type, 3);
  } else {
    const Row partial = d.compute(product(part, type), result, d.sources(2, type));
    d.emit(addition(result), {d.destination(0, result)}, {partial, d.source(3, result)});
  }
}

void multiply_24_bits(Decoder& d) {
  const Type type = d.take_type("u32 s32");
  d.require("lo");
  d.emit_uniform(type.is_signed() ? lanewise([](s32 a, s32 b) { return (a << 8 >> 8) * (b << 8 >> 8); })
                                  : lanewise([](u32 a, u32 b) { return (a & 0xffffff) * (b & 0xffffff); }),
                 type, 2);
}

// Division by zero gives all ones, as on NVIDIA's hardware.
template <class T>
T quotient(T a, T b) {
  if constexpr (sizeof(T) < 8) {
    // A double holds the quotient closely enough to truncate it, and the host divides doubles in vectors.
    const double exact = std::trunc(static_cast<double>(a) / (b ? b : 1));
    return b ? static_cast<s32>(exact < 0x1p31 ? exact : exact - 0x1p32) : -1;
  }
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -a;
  return b ? a / b : -1;
}

// div and rem.
void divide(Decoder& d) {
  const Type type = d.take_type(kIntegerTypes);
  const auto make = [&](auto zero) {
    using T = decltype(zero);
    return d.opcode() == "div" ? lanewise([](T a, T b) { return quotient(a, b); })
                               : lanewise([](T a, T b) -> T { return a - quotient(a, b) * b; });
  };
  d.emit_uniform(for_integer(type, make), type, 2);
}

// min and max.
void extreme(Decoder& d) {
  const Type type = d.take_type(kIntegerTypes);
  const auto make = [&](auto zero) {
    using T = decltype(zero);
    return d.opcode() == "min" ? lanewise([](T a, T b) { return a < b ? a : b; })
                               : lanewise([](T a, T b) { return a > b ? a : b; });
  };
  d.emit_uniform(for_integer(type, make), type, 2);
}

// abs and neg.
void change_sign(Decoder& d) {
  const Type type = d.take_type("s16 s32 s64");
  const auto make = [&](auto zero) {
    using T = decltype(zero);
    return d.opcode() == "abs" ? lanewise([](T a) -> T { return a < 0 ? -a : a; })
                               : lanewise([](T a) -> T { return -a; });
  };
  d.emit_uniform(for_signed(type, make), type, 1);
}

template <class Byte>
Handler dot_of_bytes() {
  return lanewise([](u32 a, u32 b, u32 sum) {
    for (int shift = 0; shift < 32; shift += 8)
      sum += static_cast<Byte>(a >> shift) * static_cast<Byte>(b >> shift);
    return sum;
  });
}

void dp4a(Decoder& d) {
  const Type type = d.take_type("u32 s32");
  if (!d.take(type.name)) d.refuse("ZLUDA needs both operands to have one signedness");
  d.emit_uniform(type.is_signed() ? dot_of_bytes<s8>() : dot_of_bytes<u8>(), type, 3);
}

}  // namespace

void add_integer_opcodes(Opcodes& opcodes) {
  opcodes.insert({{"add", add},
                  {"sub", subtract},
                  {"mul", multiply},
                  {"mad", multiply},
                  {"mul24", multiply_24_bits},
                  {"div", divide},
                  {"rem", divide},
                  {"min", extreme},
                  {"max", extreme},
                  {"abs", change_sign},
                  {"neg", change_sign},
                  {"dp4a", dp4a}});
}

}  // namespace emulated_cuda
