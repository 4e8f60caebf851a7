// Finds the plan of a Problem by value, compiling it on first use.
#pragma once

#include <string_view>
#include <type_traits>

#include "plan/builder.hpp"

namespace zdnn {

// Lowers the problem whose bytes are at the given address.
using Lowering = void (*)(const void* problem, PlanBuilder& builder);

// One cache serves all handles. It keeps the ZDNN_PLAN_CACHE_SIZE plans that were used last.
std::shared_ptr<const Plan> cached_plan(const Engine& engine, Lowering lowering, std::string_view problem);

// A Problem that has a name is itself a piece of work. Any other has a `lower` of its own.
template <class Problem, class = decltype(Problem::kName)>
void lower(const Problem& problem, PlanBuilder& builder) {
  builder.offer(problem);
}

// The plan of `lower(problem, builder)`.
template <class Problem>
std::shared_ptr<const Plan> plan_of(const Engine& engine, const Problem& problem) {
  static_assert(std::has_unique_object_representations_v<Problem>,
                "build Problems from plan/problem.hpp's types");
  const Lowering lowering = [](const void* bytes, PlanBuilder& builder) {
    lower(*static_cast<const Problem*>(bytes), builder);
  };
  return cached_plan(engine, lowering, {reinterpret_cast<const char*>(&problem), sizeof problem});
}

}  // namespace zdnn
