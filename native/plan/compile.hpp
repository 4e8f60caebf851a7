#pragma once

#include <memory>

#include "base/function_ref.hpp"

namespace zdnn {

struct Engine;
class Plan;
class PlanBuilder;

// The plan of the steps that `lower` adds. It may run only where thread_count() is what it is here.
std::shared_ptr<const Plan> compile_plan(const Engine& engine, FunctionRef<void(PlanBuilder&)> lower);

}  // namespace zdnn
