// The part of Lowerer that folds the pointwise nodes after an operation into that operation's output.
#include <algorithm>

#include "graph/lowerer.hpp"
#include "graph/pointwise.hpp"

namespace zdnn::graph {
namespace {

constexpr size_t kMaxTail = 16;
constexpr int kMaxReach = 4;  // Pointwise nodes in a row that may be lowered early to feed a tail.

}  // namespace

Output Lowerer::output(const TensorRef& tensor) {
  const std::vector<const PointwiseNode*> tail = tail_of(*tensor);
  if (tail.empty()) return write(tensor);

  std::map<int64_t, Expr> values;
  const bool is_unrounded = tensor->type() == DataType::f32 || tensor->type() == DataType::f64;
  values.emplace(tensor->uid, is_unrounded ? Expr::result() : Expr::result().cast(tensor->type()));
  const auto operand = [&](const TensorRef& input) {
    if (const auto found = values.find(input->uid); found != values.end()) return found->second;
    reach(*input);
    return value(input, tensor->dims());
  };
  for (const PointwiseNode* node : tail) {
    begun_.insert(node);
    unfinished_.insert(node);
    values.emplace(node->y()->uid, node->evaluate(operand, true));
  }
  const TensorRef& last = tail.back()->y();
  const Expr& whole = values.at(last->uid);
  return {write(last), before_storing(whole, last->type())};
}

// The longest run of pointwise nodes that depend on `result`, keep its dimensions, and hand a single tensor
// to the rest of the graph.
std::vector<const PointwiseNode*> Lowerer::tail_of(const TensorSpec& result) const {
  if (!fuse_ || !result.is_virtual) return {};
  std::vector<const PointwiseNode*> tail;
  std::set<int64_t> inside{result.uid};
  const auto is_inside = [&](const TensorRef& input) { return inside.count(input->uid) > 0; };
  size_t uses_outside = graph_.consumers(result).size(), length = 0;
  for (const NodeRef& candidate : graph_.nodes()) {
    const std::vector<TensorRef>& inputs = candidate->inputs();
    const size_t uses = std::count_if(inputs.begin(), inputs.end(), is_inside);
    if (uses == 0) continue;
    const auto* node = dynamic_cast<const PointwiseNode*>(candidate.get());
    if (!node || node->y()->dims() != result.dims() || tail.size() == kMaxTail) break;
    const auto is_ready = [&](const TensorRef& input) {
      return is_inside(input) || graph_.producer(*input) == node || is_within_reach(*input, kMaxReach);
    };
    if (!std::all_of(inputs.begin(), inputs.end(), is_ready)) break;
    tail.push_back(node);
    uses_outside -= uses;
    if (uses_outside == 0) length = tail.size();
    if (!node->y()->is_virtual) break;
    inside.insert(node->y()->uid);
    uses_outside += graph_.consumers(*node->y()).size();
  }
  tail.resize(length);
  return tail;
}

// Whether the tensor exists already, or a few pointwise nodes make it from some that do.
bool Lowerer::is_within_reach(const TensorSpec& tensor, int steps) const {
  const Node* producer = graph_.producer(tensor);
  if (!producer) return true;
  if (begun_.count(producer)) return !unfinished_.count(producer);
  if (steps == 0 || !dynamic_cast<const PointwiseNode*>(producer)) return false;
  return std::all_of(producer->inputs().begin(), producer->inputs().end(),
                     [&](const TensorRef& input) { return is_within_reach(*input, steps - 1); });
}

void Lowerer::reach(const TensorSpec& tensor) {
  const Node* producer = graph_.producer(tensor);
  if (!producer || begun_.count(producer)) return;
  for (const TensorRef& input : producer->inputs()) reach(*input);
  lower(*producer);
}

}  // namespace zdnn::graph
