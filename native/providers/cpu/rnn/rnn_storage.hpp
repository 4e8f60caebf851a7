// Where the recurrent kernels keep things. Their rows are in the order of ops/rnn_schedule.hpp.
#pragma once

#include <vector>

#include "ops/rnn_reserve.hpp"
#include "ops/rnn_schedule.hpp"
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

// A schedule that moves the caller's tensors into its order and back.
class RnnRows : public RnnSchedule {
 public:
  RnnRows(const RnnShape& shape, const int32_t* lengths)
      : RnnSchedule(shape.batch.sequences, lengths), batch_(shape.batch), type_(shape.network.type) {}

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
};

// The matrices of an RnnReserveLayout::Direction.
template <class T>
struct RnnActivations {
  Matrix<T> gates, cells, unprojected;
};

template <class T>
struct RnnGradients {
  Matrix<T> input_terms, recurrent_terms, projected;
};

// Inference keeps them in its scratch memory.
template <class T>
RnnActivations<T> take_activations(const RnnNetwork& network, int64_t rows, Carver& carver) {
  return {carver.take<T>(rows, network.gate_units()),
          carver.take<T>(rows, network.gates() > 1 ? network.hidden : 0),
          carver.take<T>(rows, network.is_projected() ? network.hidden : 0)};
}

// `buffer` is NULL in inference, which leaves this empty.
template <class T>
struct RnnReserve {
  RnnReserve(const RnnNetwork& network, int64_t rows, void* buffer);

  DropoutDraw* dropout;
  std::vector<Matrix<T>> outputs;              // Of each layer, before dropout.
  std::vector<RnnActivations<T>> activations;  // Of each pseudo-layer, like the gradients.
  std::vector<RnnGradients<T>> gradients;
};

// `source` times the mask on the output of `layer`: in `result`, unless nothing is dropped.
template <class T>
Matrix<T> after_dropout(const DropoutDraw* draw, int64_t layer, int64_t rows, Matrix<T> source,
                        Matrix<T> result);

// Runs `body` for each direction: side by side, unless their steps can keep more threads busy.
void for_each_direction(const RnnShape& shape, FunctionRef<void(int64_t direction)> body);

}  // namespace zdnn
