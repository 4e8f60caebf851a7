#include "graph/program.hpp"

#include <algorithm>

#include "base/cpu.hpp"
#include "base/log.hpp"
#include "base/settings.hpp"
#include "graph/attention_patterns.hpp"
#include "graph/frontend_quirks.hpp"
#include "graph/lowerer.hpp"
#include "graph/ragged.hpp"
#include "plan/compile.hpp"
#include "runtime/handle.hpp"

namespace zdnn::graph {
namespace {

constexpr size_t kUsualSlots = 16;  // A run with no more than these allocates nothing.

}  // namespace

Program::Program(Graph graph) : graph_(std::move(graph)), fuse_(Tuning().fusion) {}

const Plan& Program::compile(ConvMethod method) const { return *compiled_for(default_engine(), method).plan; }

const Program::Compiled& Program::compiled_for(const Engine& engine, ConvMethod method) const {
  const int threads = thread_count();
  const auto fits = [&](const Compiled& made) {
    return &made.plan->engine() == &engine && made.threads == threads && made.method == method;
  };
  if (const Compiled* latest = latest_.load(); latest && fits(*latest)) return *latest;
  const std::lock_guard lock(mutex_);
  for (const Compiled& compiled : compiled_) {
    if (fits(compiled)) return *(latest_ = &compiled);
  }
  Compiled compiled;
  compiled.threads = threads;
  compiled.method = method;
  Graph graph = with_signed_sink_gradient(graph_);
  if (fuse_) graph = with_fused_attention(graph);
  std::vector<TensorRef> tensors;
  compiled.plan = compile_plan(
      engine, [&](PlanBuilder& builder) { tensors = Lowerer(graph, builder, fuse_, method).run(); });
  for (const TensorRef& tensor : tensors) {
    compiled.slots.push_back({tensor->uid, cat({"the data pointer of ", *tensor})});
  }
  compiled.extents = std::make_shared<RaggedExtents>(engine, graph, tensors);
  ZDNN_TRACE("compiled a graph of ", graph_.nodes().size(), " operations into ",
             compiled.plan->steps().size(), " steps, with ", compiled.plan->scratch_bytes(),
             " bytes of temporaries");
  return *(latest_ = &compiled_.emplace_back(std::move(compiled)));
}

void Program::run(Handle& handle, ConvMethod method, const std::vector<int64_t>& uids,
                  const std::vector<int64_t>& addresses) const {
  const Compiled& compiled = compiled_for(handle.engine(), method);
  const std::vector<Slot>& slots = compiled.slots;
  Pointer usual[kUsualSlots];
  std::vector<Pointer> many(slots.size() > kUsualSlots ? slots.size() : 0);
  Pointer* const pointers = many.empty() ? usual : many.data();
  for (size_t i = 0; i < slots.size(); ++i) {
    const auto found = std::find(uids.begin(), uids.end(), slots[i].uid);
    ZDNN_REQUIRE(found != uids.end(), "the variant pack lacks ", slots[i].name);
    pointers[i].address = reinterpret_cast<void*>(addresses[found - uids.begin()]);
    pointers[i].name = slots[i].name.c_str();
  }
  compiled.extents->run(*compiled.plan, handle, pointers, slots.size());
}

}  // namespace zdnn::graph
