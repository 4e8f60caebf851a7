#include "kernels/schedule.hpp"

#include <algorithm>

#include "kernels/operator_chain.hpp"

namespace zdnn {
namespace {

// Gives each instruction a tile-sized register. A leaf keeps its own, so that a broadcast value survives from
// one tile to the next; the others share by lifetime.
std::vector<int> assign_registers(const ElementwiseProgram& program) {
  const int count = program.code.size();
  std::vector<int> last_use(count), registers(count), unused;
  for (int i = 0; i < count; ++i) {
    for (int operand : program.code[i].operands) {
      if (operand >= 0) last_use[operand] = i;
    }
  }
  for (const auto& output : program.outputs) last_use[output.instruction] = count;
  int next = 0;
  for (int i = 0; i < count; ++i) {
    for (int operand : program.code[i].operands) {
      if (operand < 0 || last_use[operand] != i || program.code[operand].op < Op::cast) continue;
      unused.push_back(registers[operand]);
      last_use[operand] = -1;
    }
    const bool reuse = program.code[i].op >= Op::cast && !unused.empty();
    registers[i] = reuse ? unused.back() : next++;
    if (reuse) unused.pop_back();
  }
  return registers;
}

// An operator continues the one just before it if nothing else needs that one's result.
std::vector<int> find_chains(const ElementwiseProgram& program) {
  const std::vector<Instruction>& code = program.code;
  std::vector<int> uses(code.size()), continued(code.size(), -1);
  for (const Instruction& instruction : code) {
    for (int operand : instruction.operands) {
      if (operand >= 0) ++uses[operand];
    }
  }
  for (const auto& output : program.outputs) ++uses[output.instruction];
  for (int i = 0, previous = -1, length = 0; i < static_cast<int>(code.size()); ++i) {
    if (code[i].op < Op::cast) continue;
    const bool swapped = code[i].operands[1] == previous;
    const bool continues =
        previous >= 0 && uses[previous] == 1 && (swapped || code[i].operands[0] == previous) &&
        can_chain(code[previous].op, false) && can_chain(code[i].op, swapped) && length < kLongestChain;
    if (continues) continued[i] = previous;
    length = continues ? length + 1 : 1;
    previous = i;
  }
  return continued;
}

bool is_invariant(const ElementwiseProgram& program, const Instruction& instruction) {
  if (instruction.op != Op::load) return instruction.op == Op::constant;
  const Layout& input = program.inputs[instruction.source];
  return input.end_byte() - input.begin_byte() == size_of(input.type);
}

}  // namespace

Schedule::Schedule(const ElementwiseProgram& program, bool use_chains)
    : registers(assign_registers(program)),
      continued(use_chains ? find_chains(program) : std::vector<int>(registers.size(), -1)),
      is_read_whole(registers.size()),
      register_count(*std::max_element(registers.begin(), registers.end()) + 1) {
  for (const auto& output : program.outputs) is_read_whole[output.instruction] = true;
  for (int i = 0; i < static_cast<int>(program.code.size()); ++i) {
    const Instruction& instruction = program.code[i];
    const bool is_continued = std::find(continued.begin(), continued.end(), i) != continued.end();
    if (!is_continued) (is_invariant(program, instruction) ? once : each_tile).push_back(i);
    // Of all that a chain reads, only the value that starts it must be whole.
    const int whole_operands = continued[i] >= 0 ? 0 : is_continued ? 1 : 3;
    for (int k = 0; k < whole_operands; ++k) {
      if (instruction.operands[k] >= 0) is_read_whole[instruction.operands[k]] = true;
    }
  }
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    if (program.inputs[i].end_byte() > program.inputs[widest_input].end_byte()) widest_input = i;
  }
}

}  // namespace zdnn
