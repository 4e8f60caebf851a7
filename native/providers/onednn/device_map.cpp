// Elementwise work as oneDNN primitives, for device engines.
#include <algorithm>
#include <cmath>

#include "plan/elementwise_program.hpp"
#include "providers/onednn/device_operators.hpp"
#include "providers/onednn/takers.hpp"

namespace zdnn {
namespace {

bool is_number_or_boolean(DataType type) { return is_device_number(type) || type == DataType::boolean; }

// Booleans are bytes to oneDNN.
Tensor as_number(Tensor tensor) {
  if (tensor.type() == DataType::boolean) tensor.layout.type = DataType::u8;
  return tensor;
}

// The elements that a broadcast view repeats.
Tensor without_repeats(Tensor tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.layout.strides[axis] == 0) tensor.layout.dims[axis] = 1;
  }
  return tensor;
}

bool has_primitives(const ElementwiseProgram& program) {
  const auto possible = [&](const Instruction& instruction) {
    if (instruction.op == Op::load) return is_number_or_boolean(program.inputs[instruction.source].type);
    if (instruction.op == Op::cast) return is_number_or_boolean(instruction.type);
    const int second = instruction.operands[1];
    return has_device_operator(instruction.op, second >= 0 && program.code[second].op == Op::constant);
  };
  const auto storable = [](const ElementwiseProgram::Store& store) {
    return is_number_or_boolean(store.layout.type);
  };
  const Dims& dims = program.outputs[0].layout.dims;
  return arithmetic_type(program) == DataType::f32 &&
         std::count_if(dims.begin(), dims.end(), [](int64_t size) { return size > 1; }) <=
             Chains::kMaxDeviceRank &&
         std::all_of(program.code.begin(), program.code.end(), possible) &&
         std::all_of(program.outputs.begin(), program.outputs.end(), storable);
}

// 0, 1, 2, ... as floats, made on the device: each round squares the length.
Tensor counting(DeviceSteps& steps, int64_t count) {
  OnednnBuilder& builder = steps.builder();
  if (count <= 2) {
    const Tensor pair = builder.temporary(Layout::packed(DataType::f32, {2}));
    steps.fill(pair, 0);
    steps.fill(pair.sliced(0, 1, 1), 1);
    return pair.sliced(0, 0, count);
  }
  const int64_t side = std::ceil(std::sqrt(count));
  const Tensor digits = counting(steps, side);
  const Tensor square = builder.computed(Layout::packed(DataType::f32, {side, side}),
                                         Expr(digits.with_unit_axis(1)) * side + digits.with_unit_axis(0));
  return square.reinterpreted(Layout::packed(DataType::f32, {count}));
}

// Works with the axes in the order of the first destination's memory, so that it is row-major.
class MapLowering {
 public:
  MapLowering(DeviceSteps& steps, const CompiledMap& compiled)
      : steps_(steps),
        compiled_(compiled),
        order_(compiled.program.outputs[0].layout.order()),
        chains_(steps, order_.size()) {}

  void lower(const std::vector<Output>& outputs) {
    evaluate();
    std::vector<std::pair<Tensor, Tensor>> copies;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& destination = outputs[i].tensor;
      const Chain& value = values_[compiled_.program.outputs[i].instruction];
      const Tensor to = as_number(destination).permuted(order_);
      // A later output may still read what this one would overwrite.
      const bool direct = to.layout.is_packed() && (i + 1 == outputs.size() || !is_input(to.buffer));
      const Layout packed = Layout::packed(to.type(), to.dims());
      const Tensor written = direct ? to.reinterpreted(packed) : steps_.builder().temporary(packed);
      chains_.store(written, destination.type() == DataType::boolean ? chains_.truth(value) : value);
      if (!direct) copies.emplace_back(to, written);
    }
    for (const auto& [to, from] : copies) steps_.copy(to, from);
  }

 private:
  bool is_input(int buffer) const {
    return std::any_of(compiled_.inputs.begin(), compiled_.inputs.end(),
                       [buffer](const Tensor& input) { return input.buffer == buffer; });
  }

  void evaluate() {
    const ElementwiseProgram& program = compiled_.program;
    std::vector<int> uses(program.code.size());
    for (const auto& store : program.outputs) ++uses[store.instruction];
    for (const Instruction& instruction : program.code) {
      for (const int operand : instruction.operands) {
        if (operand >= 0) ++uses[operand];
      }
    }
    for (size_t i = 0; i < program.code.size(); ++i) {
      const Chain value = value_of(program.code[i]);
      values_.push_back(uses[i] > 1 ? chains_.shared(value) : value);
    }
  }

  Chain value_of(const Instruction& instruction) {
    std::vector<Chain> operands;
    for (const int operand : instruction.operands) {
      if (operand >= 0) operands.push_back(values_[operand]);
    }
    switch (instruction.op) {
      case Op::constant: return chains_.constant(instruction.value);
      case Op::load: return load(as_number(compiled_.inputs[instruction.source]));
      case Op::index: return index(instruction.source);
      case Op::cast:
        if (instruction.type == DataType::boolean) return chains_.truth(operands[0]);
        if (instruction.type == DataType::f32) return operands[0];
        return Chains::of(chains_.stored(operands[0], instruction.type));
      default: return device_operator(chains_, instruction.op, operands);
    }
  }

  Chain load(const Tensor& input) {
    const Tensor tensor = without_repeats(input).permuted(order_);
    const Layout packed = Layout::packed(tensor.type(), tensor.dims());
    return Chains::of(tensor.layout.is_packed() ? tensor.reinterpreted(packed)
                                                : steps_.copied(tensor, packed));
  }

  Chain index(int axis) {
    const int64_t count = compiled_.program.outputs[0].layout.dims[axis];
    return load(*counting(steps_, count).reshaped(Dims::filled(order_.size(), 1).with(axis, count)));
  }

  DeviceSteps& steps_;
  const CompiledMap& compiled_;
  const Dims order_;
  Chains chains_;
  std::vector<Chain> values_;  // Of each instruction.
};

// Fills and copies need no arithmetic, so they take every type.
bool move(DeviceSteps& steps, const Tensor& to, const Expr& value) {
  if (value->op == Op::constant) {
    steps.fill(to, value->value);
    return true;
  }
  if (value->op != Op::load) return false;
  const Tensor from = without_repeats(with_rank_of(value->tensor, to.dims()));
  const bool changes_truth = (to.type() == DataType::boolean) != (from.type() == DataType::boolean);
  if (from.dims() != to.dims() || changes_truth) return false;
  steps.copy(to, from);
  return true;
}

}  // namespace

Answer<> onednn::map(OnednnBuilder& builder, const Map& work) {
  const std::vector<Output>& outputs = work.outputs;
  DeviceSteps steps(builder);
  if (outputs.size() == 1 && move(steps, outputs[0].tensor, outputs[0].tail)) return Done{};
  const CompiledMap compiled = compile_map(outputs);
  if (!has_primitives(compiled.program))
    return Declined{"it has no primitives for doubles, wide integers or trigonometry"};
  MapLowering(steps, compiled).lower(outputs);
  return Done{};
}

}  // namespace zdnn
