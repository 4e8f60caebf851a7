#include "plan/elementwise_program.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/status.hpp"

namespace zdnn {

DataType arithmetic_type(const ElementwiseProgram& program) {
  const auto wide = [](DataType type) {
    return type == DataType::f64 || type == DataType::s32 || type == DataType::s64;
  };
  bool needs_double = false;
  for (const Layout& input : program.inputs) needs_double |= wide(input.type);
  for (const auto& output : program.outputs) needs_double |= wide(output.layout.type);
  for (const Instruction& instruction : program.code) {
    needs_double |= instruction.op == Op::cast && wide(instruction.type);
    needs_double |=
        instruction.op == Op::index && program.outputs[0].layout.dims[instruction.source] > 1 << 24;
  }
  return needs_double ? DataType::f64 : DataType::f32;
}

Tensor with_rank_of(const Tensor& tensor, const Dims& dims) {
  return tensor.layout.count() == 1 ? *tensor.reshaped(Dims::filled(dims.size(), 1)) : tensor;
}

CompiledMap compile_map(const std::vector<Output>& outputs) {
  const Dims& dims = outputs[0].tensor.dims();
  std::vector<Expr> roots;
  for (const Output& output : outputs) roots.push_back(output.tail);

  CompiledMap compiled;
  auto& [program, inputs] = compiled;
  std::unordered_map<const Expr::Node*, int> instruction_of;
  std::vector<int> load_of;  // The instruction that loads each input.
  for (const Expr& expr : in_evaluation_order(roots)) {
    ZDNN_ASSERT(expr->op != Op::result);
    Instruction instruction{expr->op, {-1, -1, -1}, expr->axis, expr->value, expr->type};
    for (size_t i = 0; i < expr->operands.size(); ++i) {
      instruction.operands[i] = instruction_of[expr->operands[i].node()];
    }
    if (expr->op == Op::load) {
      const Tensor input = with_rank_of(expr->tensor, dims).broadcast(dims);
      const auto same = [&input](const Tensor& other) { return other.same_view(input); };
      instruction.source = std::find_if(inputs.begin(), inputs.end(), same) - inputs.begin();
      if (instruction.source < static_cast<int>(inputs.size())) {
        instruction_of[expr.node()] = load_of[instruction.source];
        continue;
      }
      inputs.push_back(input);
      program.inputs.push_back(input.layout);
      load_of.push_back(program.code.size());
    }
    instruction_of[expr.node()] = program.code.size();
    program.code.push_back(instruction);
  }
  for (const Output& output : outputs) {
    ZDNN_ASSERT(output.tensor.dims() == dims);
    program.outputs.push_back({output.tensor.layout, instruction_of[output.tail.node()]});
  }
  return compiled;
}

bool reads_buffer(const Expr& expr, int buffer) {
  const std::vector<Expr> parts = in_evaluation_order({expr});
  return std::any_of(parts.begin(), parts.end(), [buffer](const Expr& part) {
    return part->op == Op::load && part->tensor.buffer == buffer;
  });
}

}  // namespace zdnn
