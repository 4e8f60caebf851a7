#include "providers/cpu/attention/ragged_sums.hpp"

#include "base/cpu.hpp"

namespace zdnn {

RaggedSums::RaggedSums(const TokenRows& gradient, KernelArgs args, int64_t heads, int64_t width)
    : gradient_(gradient), args_(args), heads_(heads), width_(width), starts_{0} {
  for (int64_t batch = 0; batch < gradient.data.layout.dims[0]; ++batch)
    starts_.push_back(starts_.back() + gradient.head_at(args, batch, 0).tokens);
  sums_.resize(starts_.back() * heads * width);
}

void RaggedSums::store() {
  const Dims& dims = gradient_.data.layout.dims;
  const int64_t count = dims[0] * dims[1], group = heads_ / dims[1];
  parallel_for(count, grain_for(1 + sums_.size() / count), [&](int64_t begin, int64_t end, int) {
    for (int64_t number = begin; number < end; ++number) {
      const int64_t batch = number / dims[1], head = number % dims[1], size = tokens(batch) * width_;
      float* const sums = row(batch, head * group, 0);
      for (int64_t member = 1; member < group; ++member) {
        for (int64_t i = 0; i < size; ++i) sums[i] += sums[member * size + i];
      }
      gradient_.store(args_, batch, head, 0, tokens(batch), {sums, width_});
    }
  });
}

}  // namespace zdnn
