#include "ops/ragged.hpp"
#include "providers/cpu/attention/ragged.hpp"
#include "providers/cpu/common/operand_list.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

RaggedShape shape_of(const RaggedTensor& ragged, OperandList& operands) {
  return {ragged.layout, ragged.multiplier, operands.input(ragged.offsets), operands.input(ragged.counts),
          ragged.name};
}

Answer<> take_padding(PlanBuilder& builder, const PadRagged& work) {
  OperandList operands;
  const RaggedShape shape = shape_of(work.ragged, operands);
  const int source = operands.input(work.memory).operand;
  const HostKernel kernel = pad_ragged_kernel(shape, source, operands.output(work.padded));
  builder.kernel("pad ragged", operands.uses(), kernel);
  return Done{};
}

Answer<> take_store(PlanBuilder& builder, const UnpadRagged& work) {
  OperandList operands;
  const RaggedShape shape = shape_of(work.ragged, operands);
  const int destination = operands.output(work.memory).operand;
  const HostKernel kernel = unpad_ragged_kernel(shape, destination, operands.input(work.padded));
  builder.kernel("unpad ragged", operands.uses(), kernel);
  return Done{};
}

Answer<> take_measure(PlanBuilder& builder, const MeasureRagged& work) {
  OperandList operands;
  std::vector<RaggedShape> shapes;
  for (const RaggedTensor& ragged : work.tensors) shapes.push_back(shape_of(ragged, operands));
  const int extents = operands.output(work.extents).operand;
  builder.kernel("measure ragged", operands.uses(), [shapes, extents](KernelArgs args) {
    for (size_t i = 0; i < shapes.size(); ++i) args.get<int64_t>(extents)[i] = shapes[i].bytes(args);
  });
  return Done{};
}

}  // namespace

void cpu::serve_ragged(Provider& provider) {
  provider.add(take_padding);
  provider.add(take_store);
  provider.add(take_measure);
}

}  // namespace zdnn
