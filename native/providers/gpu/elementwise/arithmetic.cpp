#include "providers/gpu/elementwise/arithmetic.hpp"

#include "base/status.hpp"

namespace zdnn::gpu {
namespace {

bool only_converts(const ElementwiseProgram& program) {
  return program.code.size() == 1 && program.code[0].op == Op::load && program.outputs.size() == 1;
}

bool only_converts_to_float(const ElementwiseProgram& program) {
  return only_converts(program) && program.outputs[0].layout.type == DataType::f32;
}

}  // namespace

int64_t cost_of(const ElementwiseProgram& program) {
  int64_t cost = 0;
  for (const Instruction& instruction : program.code) {
    const Op op = instruction.op;
    const bool is_long = (op >= Op::sin && op <= Op::tan) || (op >= Op::mod && op <= Op::atan2);
    cost += is_long ? 200 : op >= Op::sqrt && op <= Op::gelu_tanh ? 25 : 2;
  }
  return cost;
}

Arithmetic::Arithmetic(KernelWriter& writer, const ElementwiseProgram& program, bool has_f64)
    : writer_(writer),
      program_(program),
      has_f64_(has_f64),
      real_(!has_f64 && only_converts_to_float(program) ? DataType::f32 : arithmetic_type(program)),
      bits_(8 * size_of(real_)),
      zero_(real_ == DataType::f32 ? "0f00000000" : "0d0000000000000000"),
      one_(real_ == DataType::f32 ? "0f3F800000" : "0d3FF0000000000000"),
      constants_(program.code.size()) {
  for (size_t i = 0; i < program.code.size(); ++i) {
    if (program.code[i].op != Op::constant) continue;
    const double value = program.code[i].value;
    constants_[i] = real_ == DataType::f32 ? writer.number(static_cast<float>(value)) : writer.number(value);
  }
}

std::vector<Value> Arithmetic::evaluate(FunctionRef<Stored(const Instruction&)> leaf) {
  const std::vector<Instruction>& code = program_.code;
  // A copy keeps every bit, except that a boolean always becomes 0 or 1.
  const auto is_copy = [&](const ElementwiseProgram::Store& output) {
    const Instruction& source = code[output.instruction];
    return source.op == Op::load && program_.inputs[source.source].type == output.layout.type &&
           output.layout.type != DataType::boolean;
  };
  if (only_converts(program_) && is_copy(program_.outputs[0])) return {leaf(code[0]).bits};

  std::vector<Value> values = constants_;
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i].op == Op::constant) continue;
    values[i] = code[i].op < Op::cast ? widen(leaf(code[i])) : operate(code[i], values);
  }
  std::vector<Value> results;
  for (const ElementwiseProgram::Store& output : program_.outputs) {
    results.push_back(is_copy(output) ? leaf(code[output.instruction]).bits
                                      : narrow(values[output.instruction], output.layout.type));
  }
  return results;
}

// Sums and products name their rounding, which keeps the driver from fusing them: the CPU rounds each too.
Value Arithmetic::operate(const Instruction& instruction, const std::vector<Value>& values) {
  const auto operand = [&](int i) {
    return instruction.operands[i] < 0 ? "" : values[instruction.operands[i]];
  };
  const Value a = operand(0), b = operand(1), c = operand(2);
  switch (instruction.op) {
    case Op::cast: return widen({narrow(a, instruction.type), instruction.type});
    case Op::neg: return compute("neg", {a});
    case Op::abs: return compute("abs", {a});
    case Op::sqrt: return compute("sqrt.rn", {a});
    case Op::exp: return call("exp", a);
    case Op::expm1: return call("expm1", a);
    case Op::log: return call("log", a);
    case Op::log1p: return call("log1p", a);
    case Op::tanh: return call("tanh", a);
    case Op::sigmoid: return call("sigmoid", a);
    case Op::erf: return call("erf", a);
    case Op::gelu: return call("gelu", a);
    case Op::gelu_tanh: return call("gelu_tanh", a);
    case Op::sin: return call_in_double("sin", {a});
    case Op::cos: return call_in_double("cos", {a});
    case Op::tan: return call_in_double("tan", {a});
    case Op::floor: return compute(cat({"cvt.rmi.", real_}), {a});
    case Op::ceil: return compute(cat({"cvt.rpi.", real_}), {a});
    case Op::trunc: return compute(cat({"cvt.rzi.", real_}), {a});
    case Op::logical_not: return as_number(compare("eq", a, zero_));
    case Op::add: return compute("add.rn", {a, b});
    case Op::sub: return compute("sub.rn", {a, b});
    case Op::mul: return compute("mul.rn", {a, b});
    case Op::div: return compute("div.rn", {a, b});
    case Op::mod: return call_in_double("mod", {a, b});
    case Op::pow: return call_in_double("pow", {a, b});
    case Op::atan2: return call_in_double("atan2", {a, b});
    case Op::min: return extreme("lt", a, b, b);
    case Op::max: return extreme("gt", a, b, b);
    case Op::min_or_nan: return extreme("lt", a, b, a);
    case Op::max_or_nan: return extreme("gt", a, b, a);
    case Op::eq: return as_number(compare("eq", a, b));
    case Op::ne: return as_number(compare("neu", a, b));
    case Op::lt: return as_number(compare("lt", a, b));
    case Op::le: return as_number(compare("le", a, b));
    case Op::gt: return as_number(compare("gt", a, b));
    case Op::ge: return as_number(compare("ge", a, b));
    case Op::logical_and: return as_number(writer_.compute(kPredicate, "and.pred", {is_true(a), is_true(b)}));
    case Op::logical_or: return as_number(either(is_true(a), is_true(b)));
    case Op::select: return compute("selp", {b, c, is_true(a)});
    case Op::load:
    case Op::constant:
    case Op::index:
    case Op::result: break;
  }
  ZDNN_ASSERT(!"an operator");
}

Value Arithmetic::widen(const Stored& element) {
  const auto& [bits, type] = element;
  const auto from_float = [&](const Value& value) { return converted(value, DataType::f32, real_); };
  const auto from_integer = [&](const Value& value, DataType integer) {
    return writer_.compute(bits_, cat({"cvt.rn.", real_, ".", integer}), {value});
  };
  switch (type) {
    case DataType::f32:
    case DataType::f64: return converted(bits, type, real_);
    case DataType::f16: return from_float(writer_.compute(32, "cvt.f32.f16", {bits}));
    case DataType::bf16:
      return from_float(writer_.compute(32, "shl.b32", {writer_.compute(32, "cvt.u32.u16", {bits}), "16"}));
    case DataType::f8_e4m3:
    case DataType::f8_e5m2: return from_float(writer_.call(32, cat({"from_", type}), DataType::f32, {bits}));
    case DataType::s8: {
      const Value at_the_top = writer_.compute(32, "shl.b32", {bits, "24"});
      return from_integer(writer_.compute(32, "shr.s32", {at_the_top, "24"}), DataType::s32);
    }
    case DataType::u8: return from_integer(bits, DataType::s32);
    case DataType::s32:
    case DataType::s64: return from_integer(bits, type);
    case DataType::boolean: return as_number(writer_.compute(kPredicate, "setp.ne.b32", {bits, "0"}));
  }
  ZDNN_ASSERT(!"a type");
}

// As on the CPU, a double passes through float on its way to a narrower float.
Value Arithmetic::narrow(const Value& value, DataType type) {
  const auto as_float = [&] { return converted(value, real_, DataType::f32); };
  switch (type) {
    case DataType::f32:
    case DataType::f64: return converted(value, real_, type);
    case DataType::f16:
    case DataType::bf16: return writer_.compute(16, cat({"cvt.rn.", type, ".f32"}), {as_float()});
    case DataType::f8_e4m3:
    case DataType::f8_e5m2: return writer_.call(32, cat({"to_", type}), DataType::f32, {as_float()});
    case DataType::s8:
    case DataType::u8:
    case DataType::s32:
    case DataType::s64: return writer_.call(register_bits(size_of(type)), cat({"to_", type}), real_, {value});
    case DataType::boolean: return writer_.compute(32, "selp.b32", {"1", "0", is_true(value)});
  }
  ZDNN_ASSERT(!"a type");
}

// Converts between f32 and f64.
Value Arithmetic::converted(const Value& value, DataType from, DataType to) {
  if (from == to) return value;
  return to == DataType::f64 ? writer_.compute(64, "cvt.f64.f32", {value})
                             : writer_.compute(32, "cvt.rn.f32.f64", {value});
}

Value Arithmetic::compute(const std::string& opcode, const std::vector<Value>& operands) {
  return writer_.compute(bits_, cat({opcode, ".", real_}), operands);
}

Value Arithmetic::compare(const std::string& relation, const Value& a, const Value& b) {
  return writer_.compute(kPredicate, cat({"setp.", relation, ".", real_}), {a, b});
}

// PTX's own min and max order the two zeros, where the CPU's kernels give the second operand.
Value Arithmetic::extreme(const std::string& relation, const Value& a, const Value& b,
                          const Value& favours_a_if_nan) {
  const Value is_nan = compare("nan", favours_a_if_nan, favours_a_if_nan);
  return compute("selp", {a, b, either(compare(relation, a, b), is_nan)});
}

Value Arithmetic::call(const std::string& function, const Value& operand) {
  return writer_.call(bits_, function, real_, {operand});
}

Value Arithmetic::call_in_double(const std::string& function, std::vector<Value> operands) {
  if (!has_f64_) return writer_.call(bits_, function, real_, operands);
  for (Value& operand : operands) operand = converted(operand, real_, DataType::f64);
  return converted(writer_.call(64, function, DataType::f64, operands), DataType::f64, real_);
}

}  // namespace zdnn::gpu
