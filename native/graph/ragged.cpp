#include "graph/ragged.hpp"

#include <algorithm>

#include "kernels/ragged.hpp"
#include "ops/operand_list.hpp"

namespace zdnn::graph {
namespace {

// Stands for memory of unknown size, with gaps that a write must keep.
const Layout kUnmeasured{DataType::u8, {2}, {int64_t{1} << 48}};

bool is_plain_input(const Graph& graph, const TensorSpec& tensor) {
  return !graph.producer(tensor) && !tensor.by_value && tensor.is_plain() && !is_floating(tensor.type());
}

bool lists_batches(const TensorSpec& tensor, int64_t count) {
  return tensor.dims() == Dims({count, 1, 1, 1});
}

RaggedShape shape_of(const Ragged& ragged, Ragged::Memory memory, OperandList& operands) {
  const auto input = [&](const TensorRef& list) {
    return operands.input(list ? memory(list, list->layout) : Tensor{});
  };
  const TensorSpec& tensor = *ragged.tensor;
  return {tensor.layout, tensor.ragged_multiplier, input(tensor.ragged_offsets), input(ragged.counts),
          to_text(tensor)};
}

}  // namespace

Ragged::Ragged(const Graph& graph, const TensorRef& tensor) : tensor(tensor) {
  const int64_t batches = tensor->dims()[0];
  ZDNN_CHECK(tensor->rank() == 4 && !tensor->packs_bits && !tensor->vectorized && !tensor->by_value,
             CUDNN_STATUS_NOT_SUPPORTED_LAYOUT, *tensor,
             " is ragged, so it must have four dimensions and be stored plainly");
  ZDNN_CHECK(tensor->dims()[3] == 1 || tensor->layout.strides.from(2) != Dims({1, 1}),
             CUDNN_STATUS_NOT_SUPPORTED_LAYOUT, *tensor,
             " is ragged, but its strides do not tell its tokens from its features");
  ZDNN_REQUIRE_SHAPE(lists_batches(*tensor->ragged_offsets, batches + 1), *tensor->ragged_offsets,
                     " must hold the ", batches + 1, " offsets of ", *tensor);
  ZDNN_SUPPORTED(is_plain_input(graph, *tensor->ragged_offsets), *tensor->ragged_offsets,
                 " holds ragged offsets, so it must be an input of the graph, of an integer type");
  for (const NodeRef& node : graph.nodes()) {
    const TensorRef found = node->token_counts(*tensor);
    if (!found || !is_plain_input(graph, *found)) continue;
    if (lists_batches(*found, batches) || lists_batches(*found, batches + 1)) counts = found;
  }
}

Layout Ragged::padded_layout() const { return tensor->layout.compact(tensor->type()); }

Tensor Ragged::load(PlanBuilder& builder, Memory memory) const {
  OperandList operands;
  const RaggedShape shape = shape_of(*this, memory, operands);
  const Tensor padded = builder.temporary(padded_layout());
  const int source = operands.input(memory(tensor, kUnmeasured)).operand;
  const HostKernel kernel = pad_ragged_kernel(shape, source, operands.output(padded));
  builder.kernel("pad ragged", operands.uses(), kernel);
  return padded;
}

void Ragged::store(PlanBuilder& builder, Memory memory, const Tensor& padded) const {
  OperandList operands;
  const RaggedShape shape = shape_of(*this, memory, operands);
  const int destination = operands.output(memory(tensor, kUnmeasured)).operand;
  const HostKernel kernel = unpad_ragged_kernel(shape, destination, operands.input(padded));
  builder.kernel("unpad ragged", operands.uses(), kernel);
}

// The offsets may lie on a device, so a plan of its own reads them. Its last slot takes the extents.
RaggedExtents::RaggedExtents(const Engine& engine, const Graph& graph, const std::vector<TensorRef>& slots) {
  PlanBuilder builder(engine);
  const auto memory = [&](const TensorRef& tensor, const Layout& layout) {
    const auto same = [&](const TensorRef& other) { return other->uid == tensor->uid; };
    return builder.external(std::find_if(slots.begin(), slots.end(), same) - slots.begin(), layout);
  };
  OperandList operands;
  std::vector<RaggedShape> shapes;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot]->ragged_offsets) continue;
    ragged_slots_.push_back(slot);
    shapes.push_back(shape_of(Ragged(graph, slots[slot]), memory, operands));
  }
  if (shapes.empty()) return;
  const Layout list = Layout::packed(DataType::s64, {static_cast<int64_t>(shapes.size())});
  const int extents = operands.output(builder.external(slots.size(), list)).operand;
  builder.kernel("measure ragged", operands.uses(), [shapes, extents](KernelArgs args) {
    for (size_t i = 0; i < shapes.size(); ++i) args.get<int64_t>(extents)[i] = shapes[i].bytes(args);
  });
  measure_ = builder.finish();
}

void RaggedExtents::run(const Plan& plan, Handle& handle, const Pointer* pointers, int count) const {
  if (!measure_) return plan.run(handle, pointers, count);
  std::vector<int64_t> extents(ragged_slots_.size());
  std::vector<Pointer> with_extents(pointers, pointers + count);
  with_extents.emplace_back(extents.data());
  measure_->run(handle, with_extents.data(), count + 1);
  plan.cut_to(ragged_slots_, extents)->run(handle, pointers, count);
}

}  // namespace zdnn::graph
