#include "providers/cpu/common/optional_operands.hpp"

#include "base/status.hpp"

namespace zdnn {

void kernel_with_optional_operands(PlanBuilder& builder, const std::string& name,
                                   const std::vector<Use>& operands, HostKernel kernel) {
  constexpr size_t kMostOperands = 24;
  ZDNN_ASSERT(operands.size() <= kMostOperands);
  std::vector<Use> present;
  std::vector<size_t> places;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].tensor) continue;
    present.push_back(operands[i]);
    places.push_back(i);
  }
  builder.kernel(name, present, [places, kernel = std::move(kernel)](KernelArgs args) {
    void* pointers[kMostOperands] = {};
    for (size_t i = 0; i < places.size(); ++i) pointers[places[i]] = args.pointers[i];
    kernel({pointers});
  });
}

}  // namespace zdnn
