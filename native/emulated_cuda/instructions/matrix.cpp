// mma.sync and ldmatrix.
//
// Each register of a fragment is a block of 8 lines, and lanes 4g to 4g + 3 hold line g. A line is a row
// of A, C or D, and a column of B. Along its line, a register of A or B holds consecutive values of k.
// A pair of registers of C or D holds the even and the odd columns.
#include <cstring>

#include "emulated_cuda/instructions/decoder.hpp"
#include "emulated_cuda/instructions/lanewise.hpp"
#include "emulated_cuda/machine/access.hpp"

namespace emulated_cuda {
namespace {

void require_whole_warp(const Warp& warp, const Instruction& instruction) {
  if (warp.active == kAllLanes) return;
  warp.fault(instruction, __builtin_ctz(warp.active), Fault::illegal_instruction,
             "all 32 lanes must run this instruction, and only %#x do", warp.active);
}

template <class Format>
struct FloatElements {
  using Sum = float;
  static constexpr int kPerWord = 2;
  static float get(u32 word, int index) { return Format::decode(word >> 16 * index); }
};

struct ByteElements {
  using Sum = s32;
  static constexpr int kPerWord = 4;
  static s32 get(u32 word, int index) { return static_cast<s32>(word << (24 - 8 * index)) >> 24; }
};

template <class Elements>
void multiply_matrices(Warp& warp, const Instruction& instruction) {
  using Sum = typename Elements::Sum;
  typedef Sum Line __attribute__((vector_size(8 * sizeof(Sum))));  // The even columns, then the odd ones.
  constexpr int kPerWord = Elements::kPerWord;
  require_whole_warp(warp, instruction);

  alignas(32) Sum a[4][kPerWord][kLanes], b[2][kPerWord][kLanes];
  const auto unpack = [](Sum(&to)[kPerWord][kLanes], const u32* words) {
    for (int element = 0; element < kPerWord; ++element) {
      for (int i = 0; i < kLanes; ++i) to[element][i] = Elements::get(words[i], element);
    }
  };
  for (int i = 0; i < 4; ++i) unpack(a[i], warp.row(instruction.in[i]));
  for (int i = 0; i < 2; ++i) {
    const __m128* columns = warp.row<__m128>(instruction.in[4 + i]);
    __m128 rows[8];
    for (int odd = 0; odd < 2; ++odd) {
      for (int j = 0; j < 4; ++j) rows[2 * j + odd] = columns[2 * j + odd];
      _MM_TRANSPOSE4_PS(rows[odd], rows[2 + odd], rows[4 + odd], rows[6 + odd]);
    }
    unpack(b[i], reinterpret_cast<const u32*>(rows));
  }

  typedef Sum Quad __attribute__((vector_size(4 * sizeof(Sum))));
  Quad sums[4][8];  // D may share registers with C, so all is computed before anything is written.
  for (int half = 0; half < 2; ++half) {
    Line lines[8] = {};
    for (int block = 0; block < 2; ++block) {
#pragma GCC unroll 1
      for (int word = 0; word < 4; ++word) {
        for (int element = 0; element < kPerWord; ++element) {
          const Line b_row = *reinterpret_cast<const Line*>(&b[block][element][8 * word]);
          for (int g = 0; g < 8; ++g) lines[g] += a[2 * block + half][element][4 * g + word] * b_row;
        }
      }
    }
    const Quad* even = warp.row<Quad>(instruction.in[6 + 2 * half]);
    const Quad* odd = warp.row<Quad>(instruction.in[7 + 2 * half]);
    for (int g = 0; g < 8; ++g) {
      const Quad* products = reinterpret_cast<const Quad*>(&lines[g]);
      sums[2 * half][g] = even[g] + products[0];
      sums[2 * half + 1][g] = odd[g] + products[1];
    }
  }
  for (int i = 0; i < 4; ++i) {
    Quad* out = warp.row<Quad>(instruction.out[i]);
    for (int g = 0; g < 8; ++g) out[g] = sums[i][g];
  }
}

void decode_mma(Decoder& d) {
  for (const char* modifier : {"sync", "aligned"}) d.require(modifier);
  const bool is_float = d.require("m16n8k16 m16n8k32") == "m16n8k16";
  if (d.require("row col") != "row" || d.require("row col") != "col") d.refuse("the layout must be .row.col");
  const Type sum = d.take_type(is_float ? "f32" : "s32"), factor = d.take_type(is_float ? "f16 bf16" : "s8");
  d.require(factor.name);
  d.require(sum.name);
  std::vector<Row> outputs, inputs;
  for (const Operand& element : d.elements(0, 4)) outputs.push_back(d.destination(element, sum));
  for (const Operand& element : d.elements(1, 4)) inputs.push_back(d.source(element, bits_type(32)));
  for (const Operand& element : d.elements(2, 2)) inputs.push_back(d.source(element, bits_type(32)));
  for (const Operand& element : d.elements(3, 4)) inputs.push_back(d.source(element, sum));
  const auto make = [](auto format) { return native<multiply_matrices<FloatElements<decltype(format)>>>(); };
  d.emit(is_float ? for_16_bit_float(factor, make) : native<multiply_matrices<ByteElements>>(), outputs,
         inputs, Flow::collective);
}

// Three perfect shuffles transpose an 8 by 8 matrix.
void transpose_16_bit(__m128i (&lines)[8]) {
  for (int round = 0; round < 3; ++round) {
    __m128i mixed[8];
    for (int i = 0; i < 4; ++i) {
      mixed[2 * i] = _mm_unpacklo_epi16(lines[i], lines[i + 4]);
      mixed[2 * i + 1] = _mm_unpackhi_epi16(lines[i], lines[i + 4]);
    }
    for (int i = 0; i < 8; ++i) lines[i] = mixed[i];
  }
}

// Lane 8m + g has the address of line g of matrix m. The addresses of the other lanes are not used.
template <int count, bool transposes>
void load_matrices(Warp& warp, const Instruction& instruction) {
  require_whole_warp(warp, instruction);
  Pointers from;
  warp.active = kAllLanes >> (kLanes - 8 * count);
  locate(warp, instruction, first_operand(instruction, 16, false), from);
  for (int matrix = 0; matrix < count; ++matrix) {
    __m128i lines[8];
    for (int g = 0; g < 8; ++g) std::memcpy(&lines[g], from.lane[8 * matrix + g], 16);
    if (transposes) transpose_16_bit(lines);
    __m128i* out = warp.row<__m128i>(instruction.out[matrix]);
    for (int g = 0; g < 8; ++g) out[g] = lines[g];
  }
}

void decode_ldmatrix(Decoder& d) {
  for (const char* modifier : {"sync", "aligned", "m8n8", "b16"}) d.require(modifier);
  const size_t count = d.require("x2 x4") == "x4" ? 4 : 2;
  const Handler handler = count == 2        ? native<load_matrices<2, false>>()
                          : d.take("trans") ? native<load_matrices<4, true>>()
                                            : native<load_matrices<4, false>>();
  std::vector<Row> outputs;
  for (const Operand& element : d.elements(0, count))
    outputs.push_back(d.destination(element, bits_type(32)));
  d.emit_access(handler, outputs, d.address(1, d.take_space("shared shared::cta")), {}, Flow::collective);
}

}  // namespace

void add_matrix_opcodes(Opcodes& opcodes) {
  opcodes.insert({{"mma", decode_mma}, {"ldmatrix", decode_ldmatrix}});
}

}  // namespace emulated_cuda
