#include "graph/score_chain.hpp"

#include <set>

#include "graph/band_mask.hpp"
#include "graph/lowerer.hpp"
#include "graph/pointwise.hpp"

namespace zdnn::graph {

bool is_elementwise(const Node& node) {
  return dynamic_cast<const PointwiseNode*>(&node) || dynamic_cast<const BandMaskNode*>(&node);
}

bool is_same(const TensorRef& a, const TensorRef& b) { return a && b && a->uid == b->uid; }

std::vector<TensorRef> outer_inputs(const std::vector<NodeRef>& nodes) {
  std::set<int64_t> seen;
  for (const NodeRef& node : nodes) {
    for (const TensorRef& output : node->outputs()) seen.insert(output->uid);
  }
  std::vector<TensorRef> inputs;
  for (const NodeRef& node : nodes) {
    for (const TensorRef& input : node->inputs()) {
      if (seen.insert(input->uid).second) inputs.push_back(input);
    }
  }
  return inputs;
}

ScoreChain::ScoreChain(Lowerer& lowerer, const Dims& dims, const std::vector<NodeRef>& nodes)
    : lowerer_(lowerer), dims_(dims) {
  for (const NodeRef& node : nodes) {
    if (is_elementwise(*node)) producers_[node->outputs()[0]->uid] = node.get();
  }
}

Expr ScoreChain::value(const TensorRef& tensor) {
  if (const auto known = values_.find(tensor->uid); known != values_.end()) return known->second;
  const auto producer = producers_.find(tensor->uid);
  const Expr result =
      producer == producers_.end() ? lowerer_.value(tensor, dims_) : evaluate(*producer->second);
  bind(tensor, result);
  return result;
}

Expr ScoreChain::evaluate(const Node& node) {
  if (const auto* mask = dynamic_cast<const BandMaskNode*>(&node))
    return mask->evaluate(lowerer_, value(mask->x()));
  const auto& pointwise = dynamic_cast<const PointwiseNode&>(node);
  if (pointwise.settings().mode == CUDNN_POINTWISE_GEN_INDEX) {
    // The result may be smaller than the scores, and broadcast to them.
    const int64_t axis = pointwise.settings().axis;
    if (pointwise.y()->dims()[axis] == 1) return 0.0;
    if (pointwise.y()->rank() < dims_.size()) return Expr::index(axis + dims_.size() - pointwise.y()->rank());
  }
  return pointwise.evaluate([this](const TensorRef& input) { return value(input); });
}

}  // namespace zdnn::graph
