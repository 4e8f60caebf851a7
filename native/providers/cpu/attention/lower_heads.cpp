#include "providers/cpu/attention/multi_head_attention.hpp"
#include "providers/cpu/common/optional_operands.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

Answer<> take_heads(PlanBuilder& builder, const Heads& heads) {
  std::vector<Use> operands;  // In the order of HeadsOperand.
  for (const Tensor& input : {heads.settings, heads.query_lengths, heads.key_lengths, heads.window_begins,
                              heads.window_ends, heads.dropout, heads.queries, heads.keys, heads.values}) {
    operands.push_back(reads(input));
  }
  const bool is_forward = heads.gradients.empty();
  operands.push_back(is_forward ? writes(heads.output) : reads(heads.output));
  for (const Tensor& gradient : heads.gradients) operands.push_back(writes(gradient));
  const auto kernel = is_forward ? heads_forward_kernel : heads_backward_kernel;
  kernel_with_optional_operands(builder, is_forward ? "attention heads" : "attention heads backward",
                                operands, kernel(heads.shape, heads.output.type()));
  return Done{};
}

}  // namespace

void cpu::serve_heads(Provider& provider) { provider.add(take_heads); }

}  // namespace zdnn
