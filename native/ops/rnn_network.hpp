// The description of a recurrent network, of its weights' layout and of a batch of sequences.
#pragma once

#include "base/layout.hpp"

namespace zdnn {

enum class RnnCell : int64_t { relu, tanh, lstm, gru };

// Offsets in the weight space, in elements; -1 for what is absent. Matrices are row-major, with the rows of
// one gate after those of another: input, forget, cell, output (LSTM), or reset, update, new (GRU).
struct RnnWeights {
  int64_t input, recurrent, projection, input_bias, recurrent_bias;
};

struct RnnNetwork {
  RnnCell cell;
  DataType type;  // Of all the caller's tensors.
  int64_t inputs, hidden;
  int64_t outputs;  // Of one direction. Fewer than `hidden` means a projection.
  int64_t layers, directions;
  int64_t skips_input, has_input_bias, has_recurrent_bias;  // 0 or 1.

  int64_t gates() const { return cell == RnnCell::lstm ? 4 : cell == RnnCell::gru ? 3 : 1; }
  int64_t gate_units() const { return gates() * hidden; }
  int64_t width() const { return directions * outputs; }
  int64_t inputs_of(int64_t layer) const { return layer == 0 ? inputs : width(); }
  int64_t most_inputs() const { return layers > 1 && width() > inputs ? width() : inputs; }
  // A pseudo-layer is one direction of one layer.
  int64_t pseudo_layers() const { return layers * directions; }
  bool is_projected() const { return outputs < hidden; }

  // cuDNN's layout: the matrices of all pseudo-layers, then their biases.
  RnnWeights weights(int64_t pseudo_layer) const;
  int64_t weight_count() const;
};

// How x and y hold their vectors.
struct RnnBatch {
  enum Order : int64_t { time_major, packed, batch_major };

  Order order;
  int64_t steps, sequences;
  int64_t rows;  // The vectors in the buffer, padding included. Kernels take packed buffers that have fewer.
};

struct RnnShape {
  RnnNetwork network;
  RnnBatch batch;

  // Of the states and their gradients.
  Layout states(int64_t units) const {
    return Layout::packed(network.type, {network.pseudo_layers(), batch.sequences, units});
  }
};

// An LSTM's cell state is clipped wherever it is read, so cy is not.
template <class T>
struct RnnClip {
  T lowest, highest;
  T nan;  // What a NaN becomes.

  T operator()(T c) const { return c != c ? nan : c < lowest ? lowest : c > highest ? highest : c; }
  // `gradient` is of the clipped value.
  T backward(T c, T gradient) const {
    return (c < lowest) | (c > highest) | ((c != c) & (nan == nan)) ? T(0) : gradient;
  }
};

// What may change between runs of one plan.
struct RnnSettings {
  RnnClip<double> clip;
  double padding;  // Of y or dx, and an empty sequence's states.

  template <class T>
  RnnClip<T> clip_as() const {
    return {T(clip.lowest), T(clip.highest), T(clip.nan)};
  }
};

}  // namespace zdnn
