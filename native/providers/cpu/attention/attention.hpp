// Attention in blocks: no kernel stores more of the scores than fits in a core's cache. Results have the same
// bits for any number of threads.
#pragma once

#include <optional>

#include "ops/attention.hpp"
#include "providers/cpu/attention/score_program.hpp"

namespace zdnn {

// output = weights(softmax(scores(queries keys'))) values, with an online softmax. A row whose scores are all
// -inf gives zeros.
struct AttentionForwardKernel {
  TokenRows queries, keys, values;
  ScoreProgram scores;
  // Linear in its one product, which stands for the softmax's result before it is normalised.
  std::optional<ScoreProgram> weights;
  KernelTensor sink;  // A score of each row that has no value.
  TokenRows output;
  KernelTensor maximum, sum;  // f32: each row's largest score, and its sum of exp(score - maximum).

  void operator()(KernelArgs args) const;
};

// Several products, a program over them, and sums over the program's results: attention's gradients.
struct AttentionBackwardKernel {
  struct Product {
    int query_rows;
    TokenRows keys;
  };
  // Over keys, the result is multiplied by key_rows[rows], and over queries by query_rows[rows]. A broadcast
  // total must not have size 1 on both the last two axes.
  using Reduction = ScoreTotal::Reduction;
  struct Total {
    Reduction reduction;
    int rows;
    // Packed f32, with heads that divide the scores'. For a product with rows, padded_width(features) wide.
    KernelTensor tensor;
    // If it is set, `tensor` is only a layout: the kernel keeps the sums itself, and stores them here.
    std::optional<TokenRows> ragged = {};
  };

  // The fewest heads, a multiple of `wanted`, in which a product's sums leave the threads enough separate
  // work.
  static int64_t heads_of_sums(const Dims& scores, int64_t wanted);

  std::vector<TokenRows> query_rows, key_rows;
  std::vector<Product> products;
  ScoreProgram program;
  std::vector<Total> totals;  // One for each of the program's results.

  void operator()(KernelArgs args) const;
};

}  // namespace zdnn
