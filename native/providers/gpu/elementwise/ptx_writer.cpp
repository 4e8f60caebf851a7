#include "providers/gpu/elementwise/ptx_writer.hpp"

#include <optional>

#include "base/status.hpp"

namespace zdnn::gpu {
namespace {

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}

// A register is named for its bits and its number: %b32_7.
std::string register_prefix(int bits) { return cat({"%b", bits, "_"}); }
int bits_of(const Value& name) { return std::stoi(name.substr(2)); }

// The function's definition, cut from the module that the build compiled. Its declaration comes earlier.
std::string definition_of(const std::string& function, DataType real) {
  const std::string module = Kernel::shipped(cat({"functions_", real})).text();
  const size_t name = module.rfind(" " + function + "(");
  ZDNN_ASSERT(name != std::string::npos);
  const size_t begin = module.rfind(".func", name), end = module.find("\n}\n", name);
  return module.substr(begin, end - begin) + "\n}\n";
}

// NVIDIA's driver does not inline a function that is called many times, and the calls keep one element's
// arithmetic from overlapping the next's. This gives a function's body as a scope to paste in the place of a
// call, if the function has no labels and maps 32 bits to 32 bits.
std::optional<std::string> pasted(const std::string& definition, const Value& operand, const Value& result) {
  const size_t load = definition.find("ld.param.b32"), store = definition.find("st.param.b32");
  if (load == std::string::npos || store == std::string::npos || definition.find(':') != std::string::npos)
    return std::nullopt;

  const auto between = [&](size_t begin, size_t end) { return definition.substr(begin, end - begin); };
  const auto register_after = [&](size_t place) {
    const size_t begin = definition.find('%', place);
    return between(begin, definition.find_first_of(",;", begin));
  };
  return cat({between(definition.find('{'), load), "mov.b32 ", register_after(load), ", ", operand,
              between(definition.find(';', load), store), "mov.b32 ", result, ", ", register_after(store),
              ";\n}\n"});
}

}  // namespace

std::string braced(const std::vector<Value>& values) {
  return values.size() == 1 ? values[0] : "{" + listed(values) + "}";
}

Value PtxWriter::new_register(int bits) { return cat({register_prefix(bits), register_counts_[bits]++}); }

Value PtxWriter::parameter(const Argument& argument, int64_t bytes) {
  const std::string name = cat({"p", arguments_.size()}), type = cat({".u", 8 * bytes});
  const Value value = new_register(register_bits(bytes));
  arguments_.push_back(argument);
  parameter_bytes_ = round_up(parameter_bytes_, bytes) + bytes;
  parameters_.push_back(cat({".param ", type, " ", name}));
  parameter_loads_ += cat({"ld.param", type, " ", value, ", [", name, "];\n"});
  return value;
}

Value PtxWriter::compute(int bits, const std::string& opcode, const std::vector<Value>& operands) {
  return compute_several(1, bits, opcode, listed(operands))[0];
}

std::vector<Value> PtxWriter::compute_several(int count, int bits, const std::string& opcode,
                                              const std::string& operands, const Value& guard) {
  std::vector<Value>& results = known_[cat({guard, " ", opcode, " ", operands})];
  if (!results.empty()) return results;
  for (int i = 0; i < count; ++i) {
    results.push_back(new_register(bits));
    if (!guard.empty()) perform(cat({"mov.b", bits, " ", results.back(), ", 0"}));
  }
  perform(cat({opcode, " ", braced(results), ", ", operands}), guard);
  return results;
}

Value PtxWriter::call(int bits, const std::string& function, DataType real,
                      const std::vector<Value>& operands) {
  const std::string name = cat({function, "_", real});
  std::vector<Value>& results = known_[name + " " + listed(operands)];
  if (!results.empty()) return results[0];
  results.push_back(new_register(bits));
  std::string& definition = definitions_[name];
  if (definition.empty()) definition = definition_of(name, real);
  if (const auto scope = operands.size() == 1 ? pasted(definition, operands[0], results[0]) : std::nullopt) {
    body_ += *scope;
    return results[0];
  }
  called_.insert(name);

  body_ += "{\n";
  std::vector<std::string> parameters;
  for (const Value& operand : operands) {
    parameters.push_back(cat({"operand", parameters.size()}));
    perform(cat({".param .b", bits_of(operand), " ", parameters.back()}));
    perform(cat({"st.param.b", bits_of(operand), " [", parameters.back(), "], ", operand}));
  }
  perform(cat({".param .b", bits, " result"}));
  perform(cat({"call (result), ", name, ", (", listed(parameters), ")"}));
  perform(cat({"ld.param.b", bits, " ", results[0], ", [result]"}));
  body_ += "}\n";
  return results[0];
}

void PtxWriter::perform(const std::string& instruction, const Value& guard) {
  body_ += (guard.empty() ? "" : "@" + guard + " ") + instruction + ";\n";
}

Value PtxWriter::shared_memory() {
  uses_shared_memory_ = true;
  return compute(64, "mov.u64", {"launch_shared"});
}

std::string PtxWriter::module(const std::string& kernel_name, int threads) const {
  std::string text = ".version 7.0\n.target sm_80\n.address_size 64\n";
  if (uses_shared_memory_) text += ".extern .shared .align 16 .b8 launch_shared[];\n";
  for (const std::string& function : called_) text += definitions_.at(function);
  text += cat(
      {".visible .entry ", kernel_name, "(", listed(parameters_), ")\n.maxntid ", threads, ", 1, 1\n{\n"});
  for (const auto& [bits, count] : register_counts_) {
    const std::string type = bits == kPredicate ? "pred" : cat({"b", bits});
    text += cat({".reg .", type, " ", register_prefix(bits), "<", count, ">;\n"});
  }
  return text + parameter_loads_ + body_ + "ret;\n}\n";
}

}  // namespace zdnn::gpu
