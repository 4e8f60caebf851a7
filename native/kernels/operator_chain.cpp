#include "kernels/operator_chain.hpp"

#include <immintrin.h>

#include <algorithm>
#include <utility>

#include "kernels/vectorize.hpp"

namespace zdnn {
namespace {

constexpr int kVectors = 8;  // In a block: enough to hide the choice of operator.
constexpr int kCacheLine = 64;
static_assert(kVectors * 16 <= kUniformLength);

using V4 = Vector<float, 16>;
using V8 = Vector<float, 32>;
using V16 = Vector<float, 64>;

// Each gives b if either is NaN. A comparison of vectors must stand in a function that has their target.
inline V4 larger(V4 a, V4 b) { return _mm_max_ps(a, b); }
inline V4 smaller(V4 a, V4 b) { return _mm_min_ps(a, b); }
inline V4 if_nan(V4 probe, V4 yes, V4 no) { return probe != probe ? yes : no; }
[[ZDNN_AVX2]] inline V8 larger(V8 a, V8 b) { return _mm256_max_ps(a, b); }
[[ZDNN_AVX2]] inline V8 smaller(V8 a, V8 b) { return _mm256_min_ps(a, b); }
[[ZDNN_AVX2]] inline V8 if_nan(V8 probe, V8 yes, V8 no) { return probe != probe ? yes : no; }
[[ZDNN_AVX512]] inline V16 larger(V16 a, V16 b) { return a > b ? a : b; }
[[ZDNN_AVX512]] inline V16 smaller(V16 a, V16 b) { return a < b ? a : b; }
[[ZDNN_AVX512]] inline V16 if_nan(V16 probe, V16 yes, V16 no) { return probe != probe ? yes : no; }

// A link, decoded so that one jump reaches its code. The `_number` forms have a uniform operand that is not
// NaN.
enum class Code {
  add,
  sub,
  sub_from,
  mul,
  div,
  div_into,
  min,
  max,
  min_or_nan,
  max_or_nan,
  neg,
  abs,
  add_number,
  mul_number,
  min_number,
  max_number,
  min_number_or_nan,
  max_number_or_nan,
};

struct Decoded {
  Code code;
  const float* operand;
  int64_t position_mask;  // 0 keeps to the start of a uniform operand.
};

Code code_of(const ChainLink& link) {
  const bool number = link.is_uniform && *link.operand == *link.operand;
  switch (link.op) {
    case Op::add: return number ? Code::add_number : Code::add;
    case Op::mul: return number ? Code::mul_number : Code::mul;
    case Op::sub: return link.swapped ? Code::sub_from : Code::sub;
    case Op::div: return link.swapped ? Code::div_into : Code::div;
    case Op::min: return number ? Code::min_number : Code::min;
    case Op::max: return number ? Code::max_number : Code::max;
    case Op::min_or_nan: return number ? Code::min_number_or_nan : Code::min_or_nan;
    case Op::max_or_nan: return number ? Code::max_number_or_nan : Code::max_or_nan;
    default: return link.op == Op::neg ? Code::neg : Code::abs;
  }
}

template <int kBytes, int... kIndex>
void apply_to_block(const Decoded* links, int length, const float* x, float* y, int64_t at,
                    std::integer_sequence<int, kIndex...>) {
  using V = Vector<float, kBytes>;
  constexpr int kLanes = kBytes / sizeof(float);
  V values[] = {load_vector<V>(x + at + kIndex * kLanes)...};
  for (const Decoded* link = links; link != links + length; ++link) {
    const auto with_tensor = [&](auto f) {
      const float* const operand = link->operand + (at & link->position_mask);
      ((values[kIndex] = f(values[kIndex], load_vector<V>(operand + kIndex * kLanes))), ...);
    };
    const auto with_number = [&](auto f) {
      const V operand = load_vector<V>(link->operand);
      ((values[kIndex] = f(values[kIndex], operand)), ...);
    };
    switch (link->code) {
      case Code::add: with_tensor([](V a, V b) { return a + b; }); break;
      case Code::sub: with_tensor([](V a, V b) { return a - b; }); break;
      case Code::sub_from: with_tensor([](V a, V b) { return b - a; }); break;
      case Code::mul: with_tensor([](V a, V b) { return a * b; }); break;
      case Code::div: with_tensor([](V a, V b) { return a / b; }); break;
      case Code::div_into: with_tensor([](V a, V b) { return b / a; }); break;
      case Code::min: with_tensor([](V a, V b) { return if_nan(b, a, smaller(a, b)); }); break;
      case Code::max: with_tensor([](V a, V b) { return if_nan(b, a, larger(a, b)); }); break;
      case Code::min_or_nan: with_tensor([](V a, V b) { return if_nan(a, a, smaller(a, b)); }); break;
      case Code::max_or_nan: with_tensor([](V a, V b) { return if_nan(a, a, larger(a, b)); }); break;
      case Code::neg: ((values[kIndex] = -values[kIndex]), ...); break;
      case Code::abs: ((values[kIndex] = V(Vector<int32_t, kBytes>(values[kIndex]) & INT32_MAX)), ...); break;
      case Code::add_number: with_number([](V a, V b) { return a + b; }); break;
      case Code::mul_number: with_number([](V a, V b) { return a * b; }); break;
      case Code::min_number: with_number([](V a, V b) { return smaller(a, b); }); break;
      case Code::max_number: with_number([](V a, V b) { return larger(a, b); }); break;
      case Code::min_number_or_nan: with_number([](V a, V b) { return smaller(b, a); }); break;
      case Code::max_number_or_nan: with_number([](V a, V b) { return larger(b, a); }); break;
      default: __builtin_unreachable();
    }
  }
  (store_vector(y + at + kIndex * kLanes, values[kIndex]), ...);
}

template <int kElements>
void prefetch(Upcoming memory, int64_t at) {
  const char* const first = memory.first + at * memory.element_size;
  for (int line = 0; line < kElements * 2 / kCacheLine; ++line) __builtin_prefetch(first + line * kCacheLine);
  if (memory.element_size <= 2) return;
  for (int line = kElements * 2 / kCacheLine; line < kElements * 4 / kCacheLine; ++line) {
    __builtin_prefetch(first + line * kCacheLine);
  }
}

void apply_to_rest(const ChainLink* links, int length, const float* x, float* y, int64_t at, int64_t count) {
  float values[kUniformLength];
  std::copy_n(x + at, count, values);
  for (const ChainLink* link = links; link != links + length; ++link) {
    const float *a = values, *b = link->operand && !link->is_uniform ? link->operand + at : link->operand;
    if (link->swapped) std::swap(a, b);
    apply_operator<float>(link->op, values, a, b, nullptr, count);
  }
  std::copy_n(values, count, y + at);
}

}  // namespace

bool can_chain(Op op, bool swapped) {
  if (op == Op::add || op == Op::mul || op == Op::sub || op == Op::div) return true;
  return !swapped && (op == Op::neg || op == Op::abs || (op >= Op::min && op <= Op::max_or_nan));
}

void apply_chain(const ChainLink* links, int length, const float* x, float* y, int64_t count, Upcoming input,
                 Upcoming output) {
  Decoded decoded[kLongestChain];
  for (int i = 0; i < length; ++i)
    decoded[i] = {code_of(links[i]), links[i].operand, links[i].is_uniform ? 0 : -1};
  const int64_t done = vectorized([=, steps = +decoded](auto target) {
    constexpr int kBytes = decltype(target)::kBytes, kBlock = kVectors * kBytes / sizeof(float);
    int64_t at = 0;
    for (; at + kBlock <= count; at += kBlock) {
      prefetch<kBlock>(input, at);
      prefetch<kBlock>(output, at);
      apply_to_block<kBytes>(steps, length, x, y, at, std::make_integer_sequence<int, kVectors>());
    }
    return at;
  });
  if (done < count) apply_to_rest(links, length, x, y, done, count - done);
}

}  // namespace zdnn
