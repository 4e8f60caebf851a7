#include "ops/rnn_schedule.hpp"

#include <algorithm>
#include <numeric>

namespace zdnn {

RnnSchedule::RnnSchedule(int64_t sequences, const int32_t* lengths)
    : lengths_(lengths), order_(sequences), first_rows_{0} {
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(),
            [=](int32_t a, int32_t b) { return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b; });
  for (int64_t running = sequences; running > 0; --running) {
    while (steps() < lengths[order_[running - 1]]) first_rows_.push_back(rows() + running);
  }
}

RnnStep RnnSchedule::step(int64_t direction, int64_t count) const {
  if (count < 0 || count >= steps()) return {};
  const auto running = [this](int64_t t) { return first_rows_[t + 1] - first_rows_[t]; };
  const int64_t t = direction ? steps() - 1 - count : count, before = direction ? t + 1 : t - 1;
  if (count == 0) return {first_rows_[t], running(t), 0, 0};
  return {first_rows_[t], running(t), first_rows_[before], std::min(running(t), running(before))};
}

int64_t RnnSchedule::last_row(int64_t direction, int64_t b) const {
  const int64_t length = lengths_[order_[b]];
  return length == 0 ? -1 : first_rows_[direction ? 0 : length - 1] + b;
}

}  // namespace zdnn
