#pragma once

#include <map>

#include "graph/node.hpp"

namespace zdnn::graph {

// Nodes joined by their tensors' unique ids.
class Graph {
 public:
  // Takes the nodes in any order. Refuses a cycle, a tensor that is written twice, and an id that stands
  // for two different tensors.
  explicit Graph(const std::vector<NodeRef>& nodes);

  // Each node comes after those that make its inputs.
  const std::vector<NodeRef>& nodes() const { return nodes_; }

  // Null if no node mentions the id.
  TensorRef tensor(int64_t uid) const;
  // Null for an input of the graph.
  const Node* producer(const TensorSpec& tensor) const { return uses_.at(tensor.uid).producer; }
  // A node is listed once for each of its inputs that is this tensor.
  const std::vector<const Node*>& consumers(const TensorSpec& tensor) const {
    return uses_.at(tensor.uid).consumers;
  }

 private:
  struct Uses {
    TensorRef tensor;
    const Node* producer = nullptr;
    std::vector<const Node*> consumers;
  };
  enum class Visit { not_yet, begun, done };

  Uses& uses_of(const TensorRef& tensor);
  void place(const NodeRef& node, std::map<const Node*, std::pair<NodeRef, Visit>>& visits);

  std::vector<NodeRef> nodes_;
  std::map<int64_t, Uses> uses_;
};

}  // namespace zdnn::graph
