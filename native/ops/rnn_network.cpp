#include "ops/rnn_network.hpp"
#include <algorithm>

namespace zdnn {
namespace {

int64_t input_matrix_size(const RnnNetwork& network, int64_t layer) {
  return layer == 0 && network.skips_input ? 0 : network.gate_units() * network.inputs_of(layer);
}

int64_t matrices_before(const RnnNetwork& network, int64_t pseudo_layer) {
  const int64_t first = std::min(pseudo_layer, network.directions);
  const int64_t others = (network.gate_units() + network.is_projected() * network.hidden) * network.outputs;
  return first * input_matrix_size(network, 0) + (pseudo_layer - first) * input_matrix_size(network, 1) +
         pseudo_layer * others;
}

int64_t biases_before(const RnnNetwork& network, int64_t pseudo_layer) {
  return pseudo_layer * (network.has_input_bias + network.has_recurrent_bias) * network.gate_units();
}

}  // namespace

RnnWeights RnnNetwork::weights(int64_t pseudo_layer) const {
  const int64_t start = matrices_before(*this, pseudo_layer);
  const int64_t recurrent = start + input_matrix_size(*this, pseudo_layer / directions);
  const int64_t biases = matrices_before(*this, pseudo_layers()) + biases_before(*this, pseudo_layer);
  return {recurrent > start ? start : -1, recurrent, is_projected() ? recurrent + gate_units() * outputs : -1,
          has_input_bias ? biases : -1, has_recurrent_bias ? biases + has_input_bias * gate_units() : -1};
}

int64_t RnnNetwork::weight_count() const {
  return matrices_before(*this, pseudo_layers()) + biases_before(*this, pseudo_layers());
}

}  // namespace zdnn
