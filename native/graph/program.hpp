#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "base/object.hpp"
#include "graph/graph.hpp"

namespace zdnn {
class Plan;
struct Engine;
}  // namespace zdnn

namespace zdnn::graph {

class RaggedExtents;

// A graph, and its plan for each engine and thread count that has run it. It holds nothing of a handle's, and
// threads may share it.
class Program {
 public:
  explicit Program(Graph graph);

  const Graph& graph() const { return graph_; }

  // Compiles for the default engine, once. Refuses a graph that cannot run.
  void compile() const;

  // The tensor with id uids[i] is at addresses[i].
  void run(Handle& handle, const std::vector<int64_t>& uids, const std::vector<int64_t>& addresses) const;

 private:
  struct Slot {
    int64_t uid;
    std::string name;
  };
  struct Compiled {
    std::shared_ptr<const Plan> plan;
    int threads;
    std::vector<Slot> slots;
    std::shared_ptr<const RaggedExtents> extents;
  };

  const Compiled& compiled_for(const Engine& engine) const;

  const Graph graph_;
  const bool fuse_;
  mutable std::mutex mutex_;
  mutable std::list<Compiled> compiled_;
  mutable std::atomic<const Compiled*> latest_{nullptr};  // Spares a run the lock.
};

}  // namespace zdnn::graph
