// Elementwise work on attention's scores, [batch, head, query, key], done one block at a time.
#pragma once

#include "providers/cpu/attention/token_rows.hpp"
#include "providers/cpu/elementwise/elementwise.hpp"
#include "providers/cpu/matmul/cached_gemm.hpp"
#include "providers/cpu/random/random_values.hpp"

namespace zdnn {

// In memory, a block's rows lie pitch() apart; the columns beyond its own hold anything.
struct ScoreBlock {
  int64_t batch, head;
  int64_t row, rows;
  int64_t column, columns;

  int64_t pitch() const { return padded_width(columns); }
  int64_t size() const { return rows * pitch(); }
};

// What a load instruction reads.
struct ScoreInput {
  enum class Kind { memory, product, random };

  Kind kind = Kind::memory;
  KernelTensor tensor = {};  // memory: broadcast to the scores' dimensions.
  int product = 0;           // product: its number, for the kernel that supplies it.
  RandomValues random = {};
};

struct ScoreProgram {
  Dims dims;
  std::vector<ScoreInput> inputs;
  std::vector<Instruction> code;
  std::vector<int> results;  // Instructions.
};

}  // namespace zdnn
