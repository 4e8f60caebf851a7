#include "providers/gpu/elementwise/kernel_writer.hpp"

#include "base/text.hpp"

namespace zdnn::gpu {

std::string comma_separated(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}

std::unique_ptr<KernelWriter> KernelWriter::create(const Profile& profile) {
  return profile.language == Language::ptx ? new_ptx_writer() : new_opencl_writer(profile.has_f64);
}

std::string KernelWriter::register_prefix(int bits) const { return cat({sigil_, "b", bits, "_"}); }

Value KernelWriter::new_register(int bits) { return cat({register_prefix(bits), register_counts_[bits]++}); }

std::vector<Value> KernelWriter::remembered(const std::string& key, FunctionRef<std::vector<Value>()> write) {
  std::vector<Value>& results = known_[key];
  if (results.empty()) results = write();
  return results;
}

void KernelWriter::count_parameter_bytes(int64_t bytes) {
  parameter_bytes_ = round_up(parameter_bytes_, bytes) + bytes;
}

Value KernelWriter::parameter(const Argument& argument, int64_t bytes) {
  count_parameter_bytes(bytes);
  const Value value = write_parameter(argument.kind == Argument::Kind::pointer, bytes);
  arguments_.push_back(argument);
  return value;
}

Value KernelWriter::compute(int bits, const std::string& opcode, const std::vector<Value>& operands) {
  return remembered(opcode + " " + comma_separated(operands), [&] {
    const Value result = new_register(bits);
    write_operation(result, opcode, operands);
    return std::vector{result};
  })[0];
}

Value KernelWriter::call(int bits, const std::string& function, DataType real,
                         const std::vector<Value>& operands) {
  return remembered(cat({function, "_", real, " ", comma_separated(operands)}), [&] {
    const Value result = new_register(bits);
    write_call(result, function, real, operands);
    return std::vector{result};
  })[0];
}

std::vector<Value> KernelWriter::load(const Words& words, int bits) {
  const std::string key =
      cat({words.guard, " load ", words.address, "+", words.offset, " ", words.count, "x", words.word_bytes});
  return remembered(key, [&] {
    std::vector<Value> results;
    for (int i = 0; i < words.count; ++i) results.push_back(new_register(bits));
    write_load(results, bits, words);
    return results;
  });
}

std::vector<Value> KernelWriter::halves_of(const Value& word) {
  return remembered("halves " + word, [&] {
    const std::vector<Value> results{new_register(16), new_register(16)};
    write_halves(results, word);
    return results;
  });
}

}  // namespace zdnn::gpu
