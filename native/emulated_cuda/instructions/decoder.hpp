// Turns one PTX statement into instructions. It is an allowlist: an opcode that no family lists, or a
// modifier that its decoding function does not take, refuses the module.
#pragma once

#include "emulated_cuda/ptx/builder.hpp"

namespace emulated_cuda {

class Decoder;
using Opcodes = std::unordered_map<std::string_view, void (*)(Decoder&)>;
void add_integer_opcodes(Opcodes&);
void add_bit_opcodes(Opcodes&);
void add_comparison_opcodes(Opcodes&);
void add_conversion_opcodes(Opcodes&);
void add_memory_opcodes(Opcodes&);
void add_atomic_opcodes(Opcodes&);
void add_collective_opcodes(Opcodes&);
void add_matrix_opcodes(Opcodes&);
void add_control_opcodes(Opcodes&);
void add_float_opcodes(Opcodes&);  // For statements whose last modifier is a float type.

constexpr std::string_view kIntegerTypes = "u16 u32 u64 s16 s32 s64";
constexpr std::string_view kBitTypes = "b16 b32 b64";

class Decoder {
 public:
  Decoder(Builder& builder, const Statement& statement);
  void decode();

  Builder& builder;
  const Statement& statement;

  std::string_view opcode() const { return opcode_; }
  [[noreturn]] void refuse(const std::string& reason) const;

  // Modifiers are named without their dot. `choices` are separated by spaces.
  bool take(std::string_view modifier) { return !take_one_of(modifier).empty(); }
  std::string_view take_one_of(std::string_view choices);  // Empty if the statement has none.
  std::string_view require(std::string_view choices);
  Type take_type(std::string_view choices) { return *find_type(require(choices)); }

  size_t operand_count() const { return statement.operands.size(); }
  const Operand& operand(size_t index);
  const std::vector<Operand>& elements(size_t index, size_t count);
  u64 integer(size_t index);

  // A register must have the type's width.
  Row source(const Operand& operand, const Type& type);
  Row destination(const Operand& operand, const Type& type);
  Row source(size_t index, const Type& type) { return source(operand(index), type); }
  Row destination(size_t index, const Type& type) { return destination(operand(index), type); }
  std::vector<Row> sources(size_t count, const Type& type);  // Those that follow the destination.

  // ld, st and cvt also take a register that is wider than their type.
  Row truncated_source(const Operand& operand, const Type& type);
  Type register_type(const Operand& operand, const Type& at_least);
  void extend(Row to, const Type& to_type, Row from, const Type& from_type);

  struct Address {
    Row base;
    s32 offset;
    bool wide;
    Space space;
  };
  Address address(size_t index, Space space);
  Space take_space(std::string_view choices);

  Instruction& emit(Handler run, const std::vector<Row>& outputs, const std::vector<Row>& inputs,
                    Flow flow = Flow::next);
  Instruction& emit_access(Handler run, const std::vector<Row>& outputs, const Address& address,
                           std::vector<Row> inputs, Flow flow = Flow::next);
  void emit_uniform(Handler run, const Type& type, size_t source_count);  // All operands have the one type.
  Row compute(Handler run, const Type& result, const std::vector<Row>& inputs);  // Into a new row.
  void copy(Row to, Row from, const Type& type);

 private:
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;  // Those not yet taken.
  size_t operands_used_ = 0;
};

}  // namespace emulated_cuda
