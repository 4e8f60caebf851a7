// Writes one kernel as PTX text, and collects the arguments that its parameters stand for.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "providers/gpu/launch.hpp"

namespace zdnn::gpu {

// A register's name, or a literal number.
using Value = std::string;

// Registers are untyped, and are told apart by their bits: 16, 32, 64, or this.
inline constexpr int kPredicate = 1;

// A byte lies in a register of 32 bits.
inline int register_bits(int64_t bytes) { return bytes == 1 ? 32 : 8 * bytes; }

// "{a, b}" for several values, or the one value itself.
std::string braced(const std::vector<Value>& values);

// Results are remembered: asking again for the same instruction on the same operands writes nothing. So
// callers may describe each element by itself, and what elements have in common is still computed once.
class PtxWriter {
 public:
  // The value of a new parameter, which holds `bytes`.
  Value parameter(const Argument& argument, int64_t bytes);
  template <class T>
  Value number(T value) {
    return parameter(fixed(value), sizeof value);
  }

  // The result of an instruction that depends on its operands alone.
  Value compute(int bits, const std::string& opcode, const std::vector<Value>& operands);
  // `count` results of one instruction. Where a `guard` is given and is false, they are 0.
  std::vector<Value> compute_several(int count, int bits, const std::string& opcode,
                                     const std::string& operands, const Value& guard = {});
  // The result of a function in functions/functions.c. Its name ends in the type that it was compiled for.
  Value call(int bits, const std::string& function, DataType real, const std::vector<Value>& operands);
  // An instruction that is wanted for its effect.
  void perform(const std::string& instruction, const Value& guard = {});
  void label(const std::string& name) { body_ += name + ":\n"; }

  // The address of the launch's shared memory.
  Value shared_memory();

  std::string module(const std::string& kernel_name, int threads) const;
  const std::vector<Argument>& arguments() const { return arguments_; }
  int64_t parameter_bytes() const { return parameter_bytes_; }

 private:
  Value new_register(int bits);

  std::vector<Argument> arguments_;
  int64_t parameter_bytes_ = 0;
  std::vector<std::string> parameters_;
  std::string parameter_loads_, body_;
  std::map<int, int> register_counts_;                         // By their bits.
  std::map<std::string, std::string> definitions_;             // Of the functions that are used, by name.
  std::set<std::string> called_;                               // The functions that are not pasted in.
  std::unordered_map<std::string, std::vector<Value>> known_;  // By the instruction without its results.
  bool uses_shared_memory_ = false;
};

}  // namespace zdnn::gpu
