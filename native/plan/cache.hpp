// Finds the plan of a Problem by value, compiling it on first use.
#pragma once

#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "plan/plan.hpp"

namespace zdnn {

class PlanBuilder;

// Lowers the problem whose bytes are at the given address.
using Lowering = void (*)(const void* problem, PlanBuilder& builder);

// One cache serves all handles. It keeps the ZDNN_PLAN_CACHE_SIZE plans that were used last.
std::shared_ptr<const Plan> cached_plan(const Engine& engine, Lowering lowering, std::string_view problem);

void run_cached(Handle& handle, Lowering lowering, std::string_view problem,
                std::initializer_list<Pointer> pointers);

// Runs `lower(problem, builder)`'s plan. The pointers are in the order of the problem's slots.
template <class Problem>
void run(Handle& handle, const Problem& problem, std::initializer_list<Pointer> pointers) {
  static_assert(std::has_unique_object_representations_v<Problem>,
                "build Problems from plan/problem.hpp's types");
  const Lowering lowering = [](const void* bytes, PlanBuilder& builder) {
    lower(*static_cast<const Problem*>(bytes), builder);
  };
  run_cached(handle, lowering, {reinterpret_cast<const char*>(&problem), sizeof problem}, pointers);
}

}  // namespace zdnn
