#include "engines/graph_recording.hpp"

#include <algorithm>
#include <utility>

#include "base/status.hpp"
#include "engines/cuda/engine.hpp"

namespace zdnn {
namespace {

constexpr unsigned kNonBlockingStream = 1;
constexpr int kThreadLocalCapture = 1, kChildGraphNode = 4;

// While it lives, the handle's work goes into a graph, through a stream of its own.
class Capture {
 public:
  Capture(const CudaDriver& driver, Handle& handle) : calls_(driver.graphs), handle_(handle) {
    check_cuda(calls_.stream_create(&stream_, kNonBlockingStream), "cuStreamCreate");
    callers_stream_ = std::exchange(handle.cuda_stream, stream_);
  }
  Capture(const Capture&) = delete;

  ~Capture() {
    if (is_open_) calls_.end_capture(stream_, &graph_);
    if (graph_) calls_.destroy(graph_);
    handle_.cuda_stream = callers_stream_;
    calls_.stream_destroy(stream_);
  }

  // The graph lives as long as this object.
  void* record(FunctionRef<void()> work) {
    check_cuda(calls_.begin_capture(stream_, kThreadLocalCapture), "cuStreamBeginCapture");
    is_open_ = true;
    work();
    is_open_ = false;
    check_cuda(calls_.end_capture(stream_, &graph_), "cuStreamEndCapture");
    return graph_;
  }

 private:
  const CudaDriver::GraphCalls& calls_;
  Handle& handle_;
  void *stream_ = nullptr, *callers_stream_ = nullptr, *graph_ = nullptr;
  bool is_open_ = false;
};

// The node that an update replaces; NULL when populating.
void* earlier_node(const CudaDriver::GraphCalls& calls, void* graph, bool replaces) {
  size_t count = 0;
  ZDNN_REQUIRE(calls.get_nodes(graph, nullptr, &count) == CudaDriver::kSuccess, "graph is not a CUDA graph");
  if (!replaces) {
    ZDNN_REQUIRE(count == 0, "graph must be empty, but has ", count, " nodes");
    return nullptr;
  }
  void* node = nullptr;
  int type = 0;
  if (count == 1) {
    check_cuda(calls.get_nodes(graph, &node, &count), "cuGraphGetNodes");
    check_cuda(calls.get_node_type(node, &type), "cuGraphNodeGetType");
  }
  ZDNN_REQUIRE(type == kChildGraphNode, "graph is not as cudnnBackendPopulateCudaGraph left it");
  return node;
}

}  // namespace

std::string obstacle_to_recording(const Plan& plan) {
  if (!can_edit_graphs(plan.engine()))
    return cat({"the engine ", plan.engine().description, " cannot add to a CUDA graph"});
  for (const Step& step : plan.steps()) {
    if (step.place == Step::Place::host) return cat({"the step '", step.name, "' runs on the host"});
  }
  return "";
}

void record_in_graph(Handle& handle, void* graph, bool replaces, const std::vector<int64_t>& tensors,
                     FunctionRef<void()> work) {
  const CudaDriver* driver = find_cuda_driver();
  const auto is_on_device = [driver](int64_t address) {
    return driver->memory_of(reinterpret_cast<void*>(address)) == CudaDriver::Memory::device;
  };
  ZDNN_SUPPORTED(can_edit_graphs(handle.expected_engine()), "the engine ",
                 handle.expected_engine().description, " cannot add to a CUDA graph");
  ZDNN_SUPPORTED(std::any_of(tensors.begin(), tensors.end(), is_on_device),
                 "the tensors of variantPack must lie in device memory to be used in a CUDA graph");
  void* const earlier = earlier_node(driver->graphs, graph, replaces);
  Capture capture(*driver, handle);
  void* node = nullptr;
  check_cuda(driver->graphs.add_child(&node, graph, nullptr, 0, capture.record(work)),
             "cuGraphAddChildGraphNode");
  if (earlier) check_cuda(driver->graphs.destroy_node(earlier), "cuGraphDestroyNode");
}

}  // namespace zdnn
