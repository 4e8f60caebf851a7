#pragma once

#include <vector>

#include "providers/cpu/attention/token_rows.hpp"

namespace zdnn {

// The f32 sums of a ragged gradient during one run. Only the offsets tell how many tokens there are, so a
// plan cannot reserve this memory.
class RaggedSums {
 public:
  // `heads` is a multiple of the gradient's, and `width` at least its features. The sums start as zeros.
  RaggedSums(const TokenRows& gradient, KernelArgs args, int64_t heads, int64_t width);

  int64_t tokens(int64_t batch) const { return starts_[batch + 1] - starts_[batch]; }
  float* row(int64_t batch, int64_t head, int64_t token) {
    return sums_.data() + (starts_[batch] * heads_ + head * tokens(batch) + token) * width_;
  }

  // Adds up each group of heads, and writes the gradient.
  void store();

 private:
  const TokenRows& gradient_;
  const KernelArgs args_;
  const int64_t heads_, width_;
  std::vector<int64_t> starts_;  // The tokens before each batch.
  std::vector<float> sums_;
};

}  // namespace zdnn
