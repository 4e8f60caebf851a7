#include "graph/node.hpp"

namespace zdnn::graph {

Node::Node(const char* name, const std::vector<TensorRef>& inputs, const std::vector<TensorRef>& outputs)
    : name_(name) {
  for (const TensorRef& input : inputs) {
    if (input) inputs_.push_back(input);
  }
  for (const TensorRef& output : outputs) {
    if (!output) continue;
    ZDNN_REQUIRE(!output->by_value, *output, " is passed by value, so it cannot be an output of a ", name);
    outputs_.push_back(output);
  }
  for (const auto* tensors : {&inputs, &outputs}) {
    for (const TensorRef& tensor : *tensors) {
      if (tensor && tensor->ragged_offsets) inputs_.push_back(tensor->ragged_offsets);
    }
  }
}

}  // namespace zdnn::graph
