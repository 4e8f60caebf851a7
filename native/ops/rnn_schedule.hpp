// The order in which recurrent kernels work. Sequences are sorted from the longest to the shortest, and a
// matrix has one row for each step of each sequence that is still running, step after step.
#pragma once

#include <cstdint>
#include <vector>

namespace zdnn {

// One step of one direction.
struct RnnStep {
  int64_t row, sequences;
  // The first `carried` sequences ran in the step before, from `previous_row` on. The rest start here.
  int64_t previous_row, carried;

  // What sequence `b` had before this step, of a matrix that has a row for each step, or else its `initial`
  // row.
  template <class Matrix>
  auto previous(int64_t b, Matrix history, Matrix initial) const {
    return (b < carried ? history.at(previous_row + b, 0) : initial.at(b, 0)).data;
  }
};

class RnnSchedule {
 public:
  RnnSchedule(int64_t sequences, const int32_t* lengths);

  int64_t rows() const { return first_rows_.back(); }
  int64_t steps() const { return first_rows_.size() - 1; }
  int64_t sequences() const { return order_.size(); }
  // The step that a direction takes after `count` others. Those before the first and after the last are
  // empty.
  RnnStep step(int64_t direction, int64_t count) const;
  // The row of the last step that a direction takes in sequence `b`; -1 if it is empty.
  int64_t last_row(int64_t direction, int64_t b) const;

  // The caller's number of each of our sequences.
  const std::vector<int32_t>& order() const { return order_; }
  // Of each step, and the end.
  const std::vector<int64_t>& first_rows() const { return first_rows_; }

 protected:
  const int32_t* lengths_;
  std::vector<int32_t> order_;
  std::vector<int64_t> first_rows_;
};

}  // namespace zdnn
