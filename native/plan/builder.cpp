#include "plan/builder.hpp"

#include <algorithm>

#include "base/status.hpp"
#include "kernels/elementwise.hpp"
#include "plan/device_map.hpp"
#include "plan/memory_layout.hpp"
#include "plan/program.hpp"

namespace zdnn {

Tensor PlanBuilder::buffer_for(Buffer::Kind kind, int slot, const Layout& layout) {
  const auto same = [&](const Buffer& buffer) { return buffer.kind == kind && buffer.slot == slot; };
  const int number = std::find_if(buffers_.begin(), buffers_.end(), same) - buffers_.begin();
  if (number == static_cast<int>(buffers_.size())) {
    buffers_.push_back({kind, slot});
    if (kind == Buffer::Kind::external) buffers_.back().lead = -layout.begin_byte();
  }
  return {number, buffers_[number].lead, layout};
}

Tensor PlanBuilder::external(int slot, const Layout& layout) {
  return buffer_for(Buffer::Kind::external, slot, layout);
}

Tensor PlanBuilder::by_value(int slot, const Layout& layout) {
  return buffer_for(Buffer::Kind::by_value, slot, layout);
}

Tensor PlanBuilder::temporary(const Layout& layout) {
  require_addressable(layout, "a temporary tensor");
  buffers_.push_back({Buffer::Kind::temporary});
  return {static_cast<int>(buffers_.size()) - 1, 0, layout};
}

Expr PlanBuilder::scaled(const Expr& value, const Factor& factor, int slot) {
  return factor.kind == Factor::one ? value : value * scalar(slot, factor.type);
}

Output PlanBuilder::blended(const Tensor& destination, const Blend& blend, int alpha_slot) {
  const Expr result = scaled(Expr::result(), blend.alpha, alpha_slot);
  if (blend.beta.kind == Factor::zero) return {destination, result};
  return {destination, result + scaled(destination, blend.beta, alpha_slot + 1)};
}

void PlanBuilder::map_all(const std::vector<Output>& outputs) {
  if (engine_.is_host || !map_on_device(*this, outputs)) map_on_host(outputs);
}

void PlanBuilder::map_on_host(const std::vector<Output>& outputs) {
  const CompiledMap compiled = compile_map(outputs);
  std::vector<Use> uses;
  for (const Tensor& input : compiled.inputs) uses.push_back(reads(input));
  for (const Output& output : outputs) uses.push_back(writes(output.tensor));
  Step step;
  step.name =
      cat({outputs[0].tail->op == Op::load ? "copy" : "elementwise", " host ", outputs[0].tensor.layout});
  step.kernel = elementwise_kernel(compiled.program);
  add_step(std::move(step), uses, true);
}

Tensor PlanBuilder::computed(const Layout& layout, const Expr& value) {
  const Tensor result = temporary(layout);
  map(result, value);
  return result;
}

Tensor PlanBuilder::as(const Tensor& tensor, const Layout& layout) {
  return tensor.layout.matches(layout) ? tensor.reinterpreted(layout) : computed(layout, tensor);
}

Tensor PlanBuilder::reshaped(const Tensor& tensor, const Dims& dims) {
  if (const std::optional<Tensor> view = tensor.reshaped(dims)) return *view;
  return *computed(Layout::packed(tensor.type(), tensor.dims()), tensor).reshaped(dims);
}

void PlanBuilder::produce(const Output& output, const Layout& layout,
                          FunctionRef<void(const Tensor&)> compute) {
  // The destination can hold the raw result, which the tail then rewrites, unless the tail reads its old
  // contents.
  const bool in_place =
      output.tensor.layout.matches(layout) && !reads_buffer(output.tail, output.tensor.buffer);
  const Tensor result = in_place ? output.tensor.reinterpreted(layout) : temporary(layout);
  compute(result);
  if (!in_place || !output.is_plain()) store(output, result);
}

void PlanBuilder::kernel(const std::string& name, const std::vector<Use>& operands, HostKernel kernel,
                         bool elementwise) {
  Step step;
  step.name = name + " host";
  step.kernel = std::move(kernel);
  add_step(std::move(step), operands, elementwise);
}

Tensor PlanBuilder::on_device(const Tensor& tensor) {
  if (engine_.is_host || buffers_[tensor.buffer].kind != Buffer::Kind::by_value) return tensor;
  const int64_t begin = tensor.layout.begin_byte();
  const Tensor bytes =
      tensor.reinterpreted(Layout::packed(DataType::u8, {tensor.layout.end_byte() - begin}), begin);
  for (const auto& [value, copy] : passed_) {
    if (value.same_view(bytes)) return copy.reinterpreted(tensor.layout, -begin);
  }
  const Tensor copy = passed_.emplace_back(bytes, temporary(bytes.layout)).second;
  Step step;
  step.name = "scalar queue";
  step.command = Step::Command::pass;
  add_step(std::move(step), {reads(bytes), writes(copy)}, false);
  return copy.reinterpreted(tensor.layout, -begin);
}

void PlanBuilder::add_step(Step step, const std::vector<Use>& uses, bool elementwise) {
  for (const auto& [tensor, read, written] : uses) {
    const Layout& layout = tensor.layout;
    step.operands.push_back({tensor.buffer, tensor.offset, tensor.offset + layout.begin_byte(),
                             tensor.offset + layout.end_byte(), read, written, layout.is_dense()});
    ZDNN_ASSERT(tensor && step.operands.back().begin >= 0);
  }
  const auto is_external = [this](int buffer) { return buffers_[buffer].kind == Buffer::Kind::external; };
  for (const Use& input : uses) {
    if (!input.read || !is_external(input.tensor.buffer)) continue;
    for (int output = 0; output < static_cast<int>(buffers_.size()); ++output) {
      if (is_external(output) && buffers_[output].written)
        hazards_.push_back({input.tensor.buffer, output, false});
    }
    for (const Use& output : uses) {
      if (!output.written || !is_external(output.tensor.buffer)) continue;
      const bool aligned =
          input.tensor.offset == output.tensor.offset && input.tensor.layout.matches(output.tensor.layout);
      hazards_.push_back({input.tensor.buffer, output.tensor.buffer, elementwise && aligned});
    }
  }
  for (const Operand& operand : step.operands) {
    Buffer& buffer = buffers_[operand.buffer];
    buffer.bytes = std::max(buffer.bytes, operand.end);
    buffer.written |= operand.written;
  }
  steps_.push_back(std::move(step));
}

std::shared_ptr<const Plan> PlanBuilder::finish() {
  mark_downloads(steps_, buffers_);
  const int64_t scratch_bytes = place_temporaries(steps_, buffers_);
  std::vector<Hazard> hazards = distinct_hazards(std::move(hazards_), buffers_);
  return std::make_shared<const Plan>(engine_, std::move(buffers_), std::move(steps_), std::move(hazards),
                                      scratch_bytes);
}

}  // namespace zdnn
