#include "ops/convolution.hpp"
#include "ops/fused_layer.hpp"
#include "ops/token_positions.hpp"
#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

Answer<DataType> operand_type(PlanBuilder&, const ConvOperandType& question) {
  const DataType type = question.stored;
  return type == DataType::f16 || type == DataType::bf16 ? type : scalar_type(type);
}

Answer<bool> chooses_winograd(PlanBuilder&, const UsesWinograd&) { return false; }

// Wide integers would make a map compute in doubles, which most GPUs do slowly.
Answer<bool> prefers_float_positions(PlanBuilder&, const PrefersFloatPositions&) { return true; }

}  // namespace

void serve_questions(Provider& provider) {
  provider.add(operand_type);
  provider.add(chooses_winograd);
  provider.add(prefers_float_positions);
}

}  // namespace zdnn::gpu
