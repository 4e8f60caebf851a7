#include "engines/handle.hpp"

#include <algorithm>

#include "base/status.hpp"
#include "base/summary.hpp"
#include "engines/device_setting.hpp"

namespace zdnn {

Handle::Handle() {
  for (const auto& [kind, request] : requested_kinds()) links_.emplace_back(&kind, kind.link(*this, request));
  latest_engine_ = &home_engine();  // A device that cannot be used fails here, not in the first operation.
}

std::string Handle::summary() const {
  return cat({"engine ", latest_engine_->description, ", stream ", cuda_stream});
}

std::pair<const Engine&, Link&> Handle::choose(Pointers pointers) {
  for (const auto& [kind, link] : links_) {
    if (const Engine* engine = link->engine_for(pointers)) return {*engine, *link};
  }
  fail(CUDNN_STATUS_INTERNAL_ERROR, {"no engine took the call"});
}

Handle::Call Handle::begin_call(Pointers pointers, Workspace workspace) {
  return begin_call_on([&] { return choose(pointers); }, workspace);
}

Handle::Call Handle::begin_expected_call() {
  return begin_call_on([&] { return expect(); }, {});
}

Handle::Call Handle::begin_call_on(FunctionRef<std::pair<const Engine&, Link&>()> choice,
                                   Workspace workspace) {
  // A later driver in engines.inc may be a layer on an earlier one, which knows the same memory better.
  owners_.clear();
  for (auto each = links_.rbegin(); each != links_.rend(); ++each) {
    if (each->second->is_present()) owners_.push_back(each->second.get());
  }
  const auto [engine, chosen] = choice();
  owners_.erase(std::remove(owners_.begin(), owners_.end(), &chosen), owners_.end());
  latest_engine_ = &engine;
  summary::count_engine(engine.description);
  std::shared_ptr<Queue> queue = chosen.queue();
  const Site site{queue.get(), owners_, arena_, workspace};
  return {engine, std::move(queue), site};
}

const Engine& Handle::expected_engine() { return expect().first; }

std::pair<const Engine&, Link&> Handle::expect() {
  for (const auto& [kind, link] : links_) {
    if (const Engine* engine = link->expected_engine()) return {*engine, *link};
  }
  return choose({});
}

Link& Handle::link_to(const EngineKind& kind) const {
  return *std::find_if(links_.begin(), links_.end(), [&](const auto& each) {
            return each.first == &kind;
          })->second;
}

}  // namespace zdnn
