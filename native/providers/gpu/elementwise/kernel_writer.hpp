// Writes one kernel as text, and collects the arguments that its parameters stand for.
//
// Operations have the names of PTX's instructions, such as "add.rn.f32", in every language. They act on
// untyped registers.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "providers/gpu/launch.hpp"

namespace zdnn::gpu {

// A register's name, or a literal number as PTX spells it.
using Value = std::string;

// Registers are told apart by their bits: 16, 32, 64, or this.
inline constexpr int kPredicate = 1;

// A byte lies in a register of 32 bits.
inline int register_bits(int64_t bytes) { return bytes == 1 ? 32 : 8 * bytes; }

std::string comma_separated(const std::vector<std::string>& items);

// Neighbouring words of memory, which one instruction moves.
struct Words {
  const char* space;  // "global" or "shared"
  Value address;
  int64_t offset, word_bytes;
  int count;
  Value guard;  // Where it is given and is false, nothing is touched, and a load gives zeros.
};

// Results are remembered: asking again for the same operation on the same operands writes nothing. So
// callers may describe each element by itself, and what elements have in common is still computed once.
class KernelWriter {
 public:
  static std::unique_ptr<KernelWriter> create(const Profile& profile);
  virtual ~KernelWriter() = default;

  // The value of a new parameter, which holds `bytes`.
  Value parameter(const Argument& argument, int64_t bytes);
  template <class T>
  Value number(T value) {
    return parameter(fixed(value), sizeof value);
  }

  // The result of an operation that depends on its operands alone.
  Value compute(int bits, const std::string& opcode, const std::vector<Value>& operands);
  // The result of a function in functions/. Its name ends in the type that it was compiled for.
  Value call(int bits, const std::string& function, DataType real, const std::vector<Value>& operands);
  // Each word, in a register of `bits`.
  std::vector<Value> load(const Words& words, int bits);
  // The low and the high 16 bits of a word.
  std::vector<Value> halves_of(const Value& word);

  virtual Value word_of(const Value& low, const Value& high) = 0;
  virtual void store(const Words& words, const std::vector<Value>& values) = 0;
  // `base` is a pointer parameter, shared_memory() or another address. `offset` is signed.
  virtual Value address(const Value& base, const Value& offset, int offset_bits, int64_t element_bytes) = 0;
  // The address of the launch's shared memory.
  virtual Value shared_memory() = 0;
  virtual void barrier() = 0;
  // For a loop's counter. What was computed from its old value is still remembered.
  virtual void assign(const Value& variable, DataType type, const Value& value) = 0;
  virtual void label(const std::string& name) = 0;
  // `condition` is a predicate, or "!" and one.
  virtual void jump_if(const Value& condition, const std::string& label) = 0;

  virtual std::string text(const std::string& kernel_name, int threads) const = 0;
  const std::vector<Argument>& arguments() const { return arguments_; }
  int64_t parameter_bytes() const { return parameter_bytes_; }
  // Whether the kernel has an operation that the device cannot do for lack of f64.
  virtual bool misses_f64() const { return false; }

 protected:
  // A register is named for its bits and its number: with the sigil "%", %b32_7.
  explicit KernelWriter(const char* sigil) : sigil_(sigil) {}

  std::string register_prefix(int bits) const;
  Value new_register(int bits);
  // The results that were remembered under `key`, or else those of `write`.
  std::vector<Value> remembered(const std::string& key, FunctionRef<std::vector<Value>()> write);
  void count_parameter_bytes(int64_t bytes);

  // The parameter is number arguments().size().
  virtual Value write_parameter(bool is_pointer, int64_t bytes) = 0;
  virtual void write_operation(const Value& result, const std::string& opcode,
                               const std::vector<Value>& operands) = 0;
  virtual void write_call(const Value& result, const std::string& function, DataType real,
                          const std::vector<Value>& operands) = 0;
  virtual void write_load(const std::vector<Value>& results, int bits, const Words& words) = 0;
  virtual void write_halves(const std::vector<Value>& results, const Value& word) = 0;

  std::vector<std::string> parameters_;
  std::string body_;
  std::map<int, int> register_counts_;  // By their bits.

 private:
  const char* sigil_;
  std::vector<Argument> arguments_;
  int64_t parameter_bytes_ = 0;
  std::unordered_map<std::string, std::vector<Value>> known_;
};

std::unique_ptr<KernelWriter> new_ptx_writer();
std::unique_ptr<KernelWriter> new_opencl_writer(bool has_f64);

}  // namespace zdnn::gpu
