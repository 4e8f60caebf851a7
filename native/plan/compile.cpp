#include "plan/compile.hpp"

#include <optional>

#include "base/team.hpp"
#include "plan/builder.hpp"

namespace zdnn {

std::shared_ptr<const Plan> compile_plan(const Engine& engine, FunctionRef<void(PlanBuilder&)> lower) {
  std::optional<TeamScope> team;
  if (engine.is_host) team.emplace();
  PlanBuilder builder(engine);
  lower(builder);
  return builder.finish();
}

}  // namespace zdnn
