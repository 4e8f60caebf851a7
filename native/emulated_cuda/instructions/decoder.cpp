#include "emulated_cuda/instructions/decoder.hpp"

#include <algorithm>

#include "emulated_cuda/instructions/lanewise.hpp"

namespace emulated_cuda {
namespace {

Opcodes collect(std::initializer_list<void (*)(Opcodes&)> families) {
  Opcodes opcodes;
  for (const auto add_family : families) add_family(opcodes);
  return opcodes;
}

}  // namespace

Decoder::Decoder(Builder& builder, const Statement& statement) : builder(builder), statement(statement) {
  const std::string_view text = statement.text;
  opcode_ = text.substr(0, text.find('.'));
  for (size_t dot = opcode_.size(); dot < text.size(); dot += modifiers_.back().size() + 1) {
    modifiers_.push_back(text.substr(dot + 1, text.find('.', dot + 1) - dot - 1));
  }
}

void Decoder::decode() {
  static const Opcodes& float_opcodes = *new Opcodes(collect({add_float_opcodes}));
  static const Opcodes& other_opcodes =
      *new Opcodes(collect({add_integer_opcodes, add_bit_opcodes, add_comparison_opcodes,
                            add_conversion_opcodes, add_memory_opcodes, add_atomic_opcodes,
                            add_collective_opcodes, add_matrix_opcodes, add_control_opcodes}));
  const std::optional<Type> type = modifiers_.empty() ? std::nullopt : find_type(modifiers_.back());
  const bool is_float = type && !type->is_integer() && float_opcodes.count(opcode_);
  const Opcodes& opcodes = is_float ? float_opcodes : other_opcodes;
  if (!opcodes.count(opcode_)) refuse("the instruction is outside the portable subset");
  opcodes.at(opcode_)(*this);
  if (!modifiers_.empty())
    refuse("the modifier ." + std::string(modifiers_[0]) + " is outside the portable subset");
  if (operands_used_ < operand_count()) refuse("it has too many operands");
}

void Decoder::refuse(const std::string& reason) const {
  throw Refusal{statement.line, std::string(statement.text) + ": " + reason};
}

std::string_view Decoder::take_one_of(std::string_view choices) {
  const auto found = std::find_if(modifiers_.begin(), modifiers_.end(),
                                  [&](std::string_view modifier) { return is_among(modifier, choices); });
  if (found == modifiers_.end()) return {};
  const std::string_view modifier = *found;
  modifiers_.erase(found);
  return modifier;
}

std::string_view Decoder::require(std::string_view choices) {
  const std::string_view modifier = take_one_of(choices);
  if (modifier.empty()) refuse("in the portable subset it needs one of: " + std::string(choices));
  return modifier;
}

const Operand& Decoder::operand(size_t index) {
  if (index >= operand_count()) refuse("it has too few operands");
  operands_used_ = std::max(operands_used_, index + 1);
  return statement.operands[index];
}

const std::vector<Operand>& Decoder::elements(size_t index, size_t count) {
  if (operand(index).elements.size() != count) refuse("expected a vector of " + std::to_string(count));
  return operand(index).elements;
}

u64 Decoder::integer(size_t index) {
  if (operand(index).kind != Operand::integer)
    refuse("operand " + std::to_string(index + 1) + " must be a constant");
  return operand(index).value;
}

Type Decoder::register_type(const Operand& operand, const Type& at_least) {
  if (operand.kind != Operand::symbol || operand.value) refuse("expected a register");
  const Symbol symbol = builder.find(operand.name);
  if (symbol.kind != Symbol::reg || symbol.type.width < at_least.width) {
    refuse(std::string(operand.name) + " is not a register that holds a ." + std::string(at_least.name));
  }
  return symbol.type;
}

Row Decoder::destination(const Operand& operand, const Type& type) {
  const Type declared = register_type(operand, type);
  const bool untyped = declared.kind == Type::bits || type.kind == Type::bits;
  if (declared.width != type.width || (!untyped && declared.is_integer() != type.is_integer())) {
    refuse(std::string(operand.name) + " is a ." + std::string(declared.name) + ", not a ." +
           std::string(type.name));
  }
  return builder.find(operand.name).row;
}

Row Decoder::source(const Operand& operand, const Type& type) {
  if (operand.kind != Operand::symbol) {
    const std::optional<u64> bits = literal_bits(operand, type);
    if (!bits) refuse("an operand is not a ." + std::string(type.name));
    return builder.constant(*bits, type.wide());
  }
  if (is_among(opcode_, "mov cvta")) {
    const Symbol symbol = builder.find(operand.name);
    if (symbol.kind != Symbol::reg) return builder.address_of(symbol, operand.value, type.wide());
  }
  const Row row = destination(operand, type);
  if (!operand.negated) return row;
  if (type.kind != Type::predicate) refuse("only a predicate can be negated");
  return compute(lanewise([](u32 a) { return ~a; }), type, {row});
}

std::vector<Row> Decoder::sources(size_t count, const Type& type) {
  std::vector<Row> rows;
  for (size_t i = 1; i <= count; ++i) rows.push_back(source(i, type));
  return rows;
}

Row Decoder::truncated_source(const Operand& operand, const Type& type) {
  if (operand.kind != Operand::symbol) return source(operand, type);
  const Type declared = register_type(operand, type);
  if (declared.width == type.width) return source(operand, type);
  const Row row = source(operand, declared);
  return declared.wide() ? compute(lanewise([](u64 a) -> u32 { return a; }), type, {row}) : row;
}

void Decoder::extend(Row to, const Type& to_type, Row from, const Type& from_type) {
  const auto make = [&](auto narrow) {
    using From = decltype(narrow);
    return for_word(to_type, [](auto wide) { return lanewise([](From a) -> decltype(wide) { return a; }); });
  };
  const bool is_byte = from_type.width == 8;
  emit(!is_byte                ? for_integer(from_type, make)
       : from_type.is_signed() ? make(s8{})
                               : make(u8{}),
       {to}, {from});
}

Space Decoder::take_space(std::string_view choices) {
  const std::string_view name = take_one_of(choices);
  if (name.empty()) return Space::generic;
  if (name == "global" || name == "const") return Space::global;
  return name == "local" ? Space::local : name == "param" ? Space::param : Space::shared;
}

Decoder::Address Decoder::address(size_t index, Space space) {
  const Operand& given = operand(index);
  if (given.kind != Operand::address) refuse("expected an address in brackets");
  const s32 offset = given.value;
  if (offset != static_cast<s64>(given.value)) refuse("an address's offset must fit in 32 bits");
  const Symbol base = builder.find(given.name);
  if (base.kind == Symbol::reg) {
    if (base.type.width < (space == Space::shared ? 32 : 64)) refuse("the address register is too narrow");
    return {base.row, offset, base.type.wide(), space};
  }
  if (space != Space::generic && space != base.space)
    refuse(std::string(given.name) + " is in another state space");
  const bool wide = base.space != Space::shared;
  return {builder.address_of(base, 0, wide), offset, wide, base.space};
}

Instruction& Decoder::emit(Handler run, const std::vector<Row>& outputs, const std::vector<Row>& inputs,
                           Flow flow) {
  Instruction& instruction = builder.append(run, flow);
  instruction.outputs = outputs.size();
  instruction.inputs = inputs.size();
  std::copy(outputs.begin(), outputs.end(), instruction.out);
  std::copy(inputs.begin(), inputs.end(), instruction.in);
  return instruction;
}

Instruction& Decoder::emit_access(Handler run, const std::vector<Row>& outputs, const Address& address,
                                  std::vector<Row> inputs, Flow flow) {
  inputs.insert(inputs.begin(), address.base);
  Instruction& instruction = emit(run, outputs, inputs, flow);
  instruction.offset[0] = address.offset;
  instruction.wide_address = address.wide;
  instruction.space = address.space;
  return instruction;
}

void Decoder::emit_uniform(Handler run, const Type& type, size_t source_count) {
  emit(run, {destination(0, type)}, sources(source_count, type));
}

Row Decoder::compute(Handler run, const Type& result, const std::vector<Row>& inputs) {
  const Row row = builder.new_row(result.wide());
  emit(run, {row}, inputs);
  return row;
}

void Decoder::copy(Row to, Row from, const Type& type) {
  emit(for_word(type, [](auto zero) { return lanewise([](decltype(zero) a) { return a; }); }), {to}, {from});
}

}  // namespace emulated_cuda
