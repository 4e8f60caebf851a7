// How an entry point computes a Problem.
#pragma once

#include <initializer_list>

#include "engines/handle.hpp"
#include "plan/cache.hpp"

namespace zdnn {

// The pointers are in the order of the problem's slots.
template <class Problem>
void run(Handle& handle, const Problem& problem, std::initializer_list<Pointer> pointers,
         Workspace workspace = {}) {
  const Handle::Call call = handle.begin_call({pointers.begin(), pointers.size()}, workspace);
  plan_of(call.engine, problem)->run(call.site, pointers.begin(), pointers.size());
}

// The same within a call that has begun, and returns once a device has finished.
template <class Problem>
void run_to_end(const Handle::Call& call, const Problem& problem, std::initializer_list<Pointer> pointers) {
  plan_of(call.engine, problem)->run(call.site, pointers.begin(), pointers.size());
  if (call.queue) call.queue->serve([&] { call.queue->wait(); });
}

// A query is not told alpha and beta. These two stand for 1 and 0, and for all other values.
inline Blend plain_blend(DataType type) {
  return {{Factor::one, scalar_type(type)}, {Factor::zero, scalar_type(type)}};
}
inline Blend general_blend(DataType type) {
  return {{Factor::other, scalar_type(type)}, {Factor::other, scalar_type(type)}};
}

// The workspace to ask for, when the call will be one of these problems.
template <class Problem>
size_t workspace_bytes(Handle& handle, std::initializer_list<Problem> problems) {
  const Engine& engine = handle.expected_engine();
  int64_t most = 0;
  if (!engine.takes_workspace()) return most;
  for (const Problem& problem : problems) most = std::max(most, plan_of(engine, problem)->workspace_bytes());
  return most;
}

}  // namespace zdnn
