// The layout of a recurrent network's reserve space, on the CPU and on the GPU. Programs allocate it by a
// size that they asked for before any engine was chosen. It starts with a DropoutDraw, and holds no pointers.
#pragma once

#include <vector>

#include "ops/rnn_network.hpp"

namespace zdnn {

struct RnnReserveLayout {
  // Packed, with the rows of ops/rnn_schedule.hpp. Offsets count elements of scalar_type(network.type).
  struct Matrix {
    int64_t first, columns;

    int64_t at(int64_t row) const { return first + row * columns; }
  };

  struct Direction {
    // What the forward pass leaves.
    Matrix gates;
    Matrix cells;        // LSTM: the cell state. GRU: the recurrent term of the new gate.
    Matrix unprojected;  // The output before its projection.
    // What the data gradient leaves for the weights' gradient.
    Matrix input_terms, recurrent_terms;  // Of the gates. Only a GRU's two differ.
    Matrix projected;
  };

  struct Layer {
    Matrix output;  // Before dropout.
    std::vector<Direction> directions;
  };

  RnnReserveLayout(const RnnNetwork& network, int64_t rows);

  std::vector<Layer> layers;
  // Forward training writes up to `forward_bytes`, and the data gradient writes the rest.
  int64_t forward_bytes, bytes;
};

}  // namespace zdnn
