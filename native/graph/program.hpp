#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "base/object.hpp"
#include "graph/graph.hpp"
#include "ops/convolution.hpp"

namespace zdnn {
class Plan;
}  // namespace zdnn

namespace zdnn::graph {

class RaggedExtents;

// A graph, and its plan for each engine, thread count and method of convolution that has run it. It holds
// nothing of a handle's, and threads may share it.
class Program {
 public:
  explicit Program(Graph graph);

  const Graph& graph() const { return graph_; }

  // Compiles for the default engine, once. Refuses a graph that cannot run.
  const Plan& compile(ConvMethod method) const;

  // The tensor with id uids[i] is at addresses[i].
  void run(Handle& handle, ConvMethod method, const std::vector<int64_t>& uids,
           const std::vector<int64_t>& addresses) const;

 private:
  struct Slot {
    int64_t uid;
    std::string name;
  };
  struct Compiled {
    ConvMethod method;
    std::shared_ptr<const Plan> plan;
    int threads;
    std::vector<Slot> slots;
    std::shared_ptr<const RaggedExtents> extents;
  };

  const Compiled& compiled_for(const Engine& engine, ConvMethod method) const;

  const Graph graph_;
  const bool fuse_;
  mutable std::mutex mutex_;
  mutable std::list<Compiled> compiled_;
  mutable std::atomic<const Compiled*> latest_{nullptr};  // Spares a run the lock.
};

}  // namespace zdnn::graph
