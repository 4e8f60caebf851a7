#include "ops/rnn_reserve.hpp"

#include "ops/dropout.hpp"

namespace zdnn {

RnnReserveLayout::RnnReserveLayout(const RnnNetwork& network, int64_t rows)
    : layers(network.layers, {{}, std::vector<Direction>(network.directions)}) {
  constexpr int64_t kAlignment = 64;
  const int64_t element_bytes = size_of(scalar_type(network.type));
  bytes = round_up(sizeof(DropoutDraw), kAlignment);
  const auto take = [&](int64_t columns) {
    const Matrix matrix{bytes / element_bytes, columns};
    bytes += round_up(rows * columns * element_bytes, kAlignment);
    return matrix;
  };

  for (Layer& layer : layers) layer.output = take(network.width());
  for (Layer& layer : layers) {
    for (Direction& direction : layer.directions) {
      direction.gates = take(network.gate_units());
      direction.cells = take(network.gates() > 1 ? network.hidden : 0);
      direction.unprojected = take(network.is_projected() ? network.hidden : 0);
    }
  }
  forward_bytes = bytes;
  for (Layer& layer : layers) {
    for (Direction& direction : layer.directions) {
      direction.input_terms = take(network.gate_units());
      direction.recurrent_terms =
          network.cell == RnnCell::gru ? take(network.gate_units()) : direction.input_terms;
      direction.projected = take(network.is_projected() ? network.outputs : 0);
    }
  }
}

}  // namespace zdnn
