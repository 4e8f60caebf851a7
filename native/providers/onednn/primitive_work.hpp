#pragma once

#include <vector>
#include "plan/kernel.hpp"
#include "providers/onednn/engine.hpp"

namespace zdnn {

// The work of a step that executes `primitive`. `arguments` has the DNNL_ARG_* of each operand.
StepWork primitive_work(const OnednnEngine& engine, std::shared_ptr<dnnl_primitive> primitive,
                        const std::vector<int>& arguments);

}  // namespace zdnn
