// What the two attention kernels share.
#pragma once

#include "base/function_ref.hpp"
#include "providers/cpu/attention/token_rows.hpp"
#include "providers/cpu/common/thread_scratch.hpp"
#include "providers/cpu/matmul/cached_gemm.hpp"

namespace zdnn {

// A matrix in one thread's memory, padded for panel_product. It starts as zeros.
class Panel {
 public:
  Panel(int64_t rows, int64_t columns);

  Matrix<float> at(int64_t row, int64_t column = 0) {
    return {memory_.data() + row * pitch_ + column, pitch_};
  }
  Matrix<const float> view(int64_t row, int64_t column = 0) const {
    return {memory_.data() + row * pitch_ + column, pitch_};
  }

 private:
  int64_t pitch_;
  ThreadScratch<float> memory_;
};

// Hands out the numbers below `count` in order, and -1 once they have run out.
using NextTask = FunctionRef<int64_t()>;

// Runs `worker` on each thread that the work repays. Masks make tasks unequal, so threads take them as they
// go.
void share_tasks(int64_t count, double multiplications, FunctionRef<void(NextTask)> worker);

}  // namespace zdnn
