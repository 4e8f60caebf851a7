// Where the recurrent kernels keep things. Inside them, sequences are sorted from the longest to the
// shortest, and a matrix has one row for each step of each sequence that is still running, step after step.
#pragma once

#include <vector>

#include "providers/cpu/matmul/packed_matrix.hpp"
#include "providers/cpu/random/dropout.hpp"
#include "providers/cpu/rnn/rnn.hpp"

namespace zdnn {

// Hands out parts of a buffer, or only measures them if it is NULL.
class Carver {
 public:
  explicit Carver(void* buffer) : base_(reinterpret_cast<uintptr_t>(buffer)) {}

  template <class T>
  T* take(int64_t count) {
    const int64_t offset = std::exchange(bytes_, bytes_ + round_up(count * sizeof(T), 64));
    return reinterpret_cast<T*>(base_ + offset);
  }
  template <class T>
  Matrix<T> take(int64_t rows, int64_t columns) {
    return {take<T>(rows * columns), columns};
  }
  int64_t bytes() const { return bytes_; }

 private:
  uintptr_t base_;
  int64_t bytes_ = 0;
};

// One step of one direction.
struct RnnStep {
  int64_t row, sequences;
  // The first `carried` sequences ran in the step before, from `previous_row` on. The rest start here.
  int64_t previous_row, carried;

  // What sequence `b` had before this step, of a matrix that has a row for each step, or else its `initial`
  // row.
  template <class T>
  const T* previous(int64_t b, Matrix<T> history, Matrix<T> initial) const {
    return (b < carried ? history.at(previous_row + b, 0) : initial.at(b, 0)).data;
  }
};

class RnnSchedule {
 public:
  RnnSchedule(const RnnShape& shape, const int32_t* lengths);

  int64_t rows() const { return first_rows_.back(); }
  int64_t steps() const { return first_rows_.size() - 1; }
  int64_t sequences() const { return batch_.sequences; }
  // The step that a direction takes after `count` others.
  RnnStep step(int64_t direction, int64_t count) const;
  // The row of the last step that a direction takes in sequence `b`; -1 if it is empty.
  int64_t last_row(int64_t direction, int64_t b) const;

  // Between the caller's x or y and a packed matrix.
  template <class T>
  void gather(const void* source, Matrix<T> matrix) const;
  template <class T>
  void scatter(Matrix<T> matrix, void* destination, T padding) const;

  // Between the caller's states, which may be NULL for zeros or for nowhere, and ours. As in cuDNN, an empty
  // sequence's are not read, and are written as padding.
  template <class T>
  void load_states(const void* source, int64_t pseudo_layer, Matrix<T> states) const;
  template <class T>
  void store_state(const T* state, int64_t units, void* destination, int64_t pseudo_layer, int64_t b,
                   T padding) const;

 private:
  // Calls `body` with our row, or -1 for padding, and the byte offset of the caller's.
  void for_each_row(int64_t width, FunctionRef<void(int64_t row, int64_t offset)> body) const;
  int64_t state_offset(int64_t units, int64_t pseudo_layer, int64_t b) const;

  RnnBatch batch_;
  DataType type_;
  const int32_t* lengths_;
  std::vector<int32_t> order_;       // The caller's number of each of our sequences.
  std::vector<int64_t> first_rows_;  // Of each step, and the end.
};

// What the forward pass of one direction leaves behind, a row for each step.
template <class T>
struct RnnActivations {
  RnnActivations() = default;
  RnnActivations(const RnnNetwork& network, int64_t rows, Carver& carver);

  Matrix<T> gates;
  Matrix<T> cells;        // LSTM: the cell state. GRU: the recurrent term of the new gate.
  Matrix<T> unprojected;  // The output before its projection.
};

// What the data gradient of one direction leaves for the weights' gradient.
template <class T>
struct RnnGradients {
  RnnGradients(const RnnNetwork& network, int64_t rows, Carver& carver);

  Matrix<T> input_terms, recurrent_terms;  // Of the gates. Only a GRU's two differ.
  Matrix<T> projected;
};

template <class T>
struct RnnReserve {
  RnnReserve(const RnnNetwork& network, int64_t rows, void* buffer);

  DropoutDraw* dropout;
  std::vector<Matrix<T>> outputs;              // Of each layer, before dropout.
  std::vector<RnnActivations<T>> activations;  // Of each pseudo-layer, like the gradients.
  std::vector<RnnGradients<T>> gradients;
  RnnReserveSize size;
};

// `source` times the mask on the output of `layer`: in `result`, unless nothing is dropped.
template <class T>
Matrix<T> after_dropout(const DropoutDraw* draw, int64_t layer, int64_t rows, Matrix<T> source,
                        Matrix<T> result);

// Runs `body` for each direction: side by side, unless their steps can keep more threads busy.
void for_each_direction(const RnnShape& shape, FunctionRef<void(int64_t direction)> body);

}  // namespace zdnn
