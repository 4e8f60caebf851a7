// Writes a kernel in OpenCL C. A register is a variable of an unsigned type, and each operation is one
// statement. The parameters are those that opencl_sources.py gives the other kernels.
#include <algorithm>

#include "base/status.hpp"
#include "providers/gpu/elementwise/kernel_writer.hpp"

namespace zdnn::gpu {
namespace {

// Each operation without its types, as an expression of $0, $1 and so on. Integers are unsigned where the
// sign makes no difference, because the offsets of elements past a tensor's end may overflow.
struct Spelling {
  const char* expression;
  bool ignores_sign = false;
};

const Spelling& spelling_of(const std::string& operation) {
  static const auto& spellings = *new std::map<std::string, Spelling>{
      {"mov", {"$0", true}},
      {"add", {"$0 + $1", true}},
      {"sub", {"$0 - $1", true}},
      {"mul.lo", {"$0 * $1", true}},
      {"mad.lo", {"$0 * $1 + $2", true}},
      {"mul.hi", {"mul_hi($0, $1)"}},
      {"min", {"min($0, $1)"}},
      {"shl", {"$0 << $1"}},
      {"shr", {"$0 >> $1"}},
      {"and", {"$0 & $1"}},
      {"or", {"$0 | $1"}},
      {"bfe", {"$0 >> $1 & ((1u << $2) - 1)"}},
      {"bfi", {"bitselect($1, $0 << $2, ((1u << $3) - 1) << $2)"}},
      {"neg", {"-$0"}},
      {"abs", {"fabs($0)"}},
      {"sqrt.rn", {"sqrt($0)"}},
      {"add.rn", {"$0 + $1"}},
      {"sub.rn", {"$0 - $1"}},
      {"mul.rn", {"$0 * $1"}},
      {"div.rn", {"$0 / $1"}},
      {"cvt", {"$0"}},
      {"cvt.rn", {"$0"}},
      {"cvt.rmi", {"floor($0)"}},
      {"cvt.rpi", {"ceil($0)"}},
      {"cvt.rzi", {"trunc($0)"}},
      {"setp.eq", {"$0 == $1"}},
      {"setp.ne", {"$0 != $1"}},
      {"setp.neu", {"$0 != $1"}},
      {"setp.lt", {"$0 < $1"}},
      {"setp.le", {"$0 <= $1"}},
      {"setp.gt", {"$0 > $1"}},
      {"setp.ge", {"$0 >= $1"}},
      {"setp.nan", {"isunordered($0, $1)"}},
  };
  return spellings.at(operation);
}

// The operations in f64 that a device without it has too, through kernel/software_doubles.h.
const std::map<std::string, const char*>& software_spellings() {
  static const auto& spellings = *new std::map<std::string, const char*>{
      {"neg.f64", "negated_double($0)"},
      {"abs.f64", "absolute_double($0)"},
      {"sqrt.rn.f64", "double_square_root($0)"},
      {"add.rn.f64", "double_sum($0, $1)"},
      {"sub.rn.f64", "double_difference($0, $1)"},
      {"mul.rn.f64", "double_product($0, $1)"},
      {"div.rn.f64", "double_quotient($0, $1)"},
      {"cvt.f64.f32", "double_of_real($0)"},
      {"cvt.rn.f32.f64", "float_of_double($0)"},
      {"cvt.rn.f64.s32", "double_of_integer($0)"},
      {"cvt.rn.f64.s64", "double_of_integer($0)"},
      {"cvt.rmi.f64.f64", "floor_of_double($0)"},
      {"cvt.rpi.f64.f64", "negated_double(floor_of_double(negated_double($0)))"},
      {"cvt.rzi.f64.f64", "floor_of_double(absolute_double($0)) | ($0 & DOUBLE_SIGN)"},
      {"setp.eq.f64", "are_equal($0, $1)"},
      {"setp.neu.f64", "!are_equal($0, $1)"},
      {"setp.lt.f64", "is_less($0, $1)"},
      {"setp.le.f64", "is_less($0, $1) || are_equal($0, $1)"},
      {"setp.gt.f64", "is_less($1, $0)"},
      {"setp.ge.f64", "is_less($1, $0) || are_equal($0, $1)"},
      {"setp.nan.f64", "are_unordered($0, $1)"},
  };
  return spellings;
}

std::string unsigned_type(int64_t bits) {
  return bits == kPredicate ? "bool"
         : bits == 8        ? "uchar"
         : bits == 16       ? "ushort"
         : bits == 32       ? "uint"
                            : "ulong";
}

// A register as it is; a literal or a special register in C.
std::string bits_in_c(const Value& value) {
  if (value == "%tid.x") return "thread_index()";
  if (value == "%ctaid.x") return "block_x()";
  if (value.rfind("0f", 0) == 0) return "0x" + value.substr(2) + "u";
  if (value.rfind("0d", 0) == 0) return "0x" + value.substr(2) + "ul";
  return value;
}

// `type` is PTX's name for it, here and below.
std::string as_number(const Value& value, const std::string& type) {
  const std::string bits = bits_in_c(value);
  if (type == "pred") return bits;
  if (type == "f16") return "widen_f16(" + bits + ")";
  if (type[0] == 'f') return cat({type == "f32" ? "as_float(" : "as_double(", bits, ")"});
  const std::string integer = unsigned_type(std::stoi(type.substr(1)));
  return cat({"(", integer.substr(type[0] == 's'), ")", bits});
}

// Converts the number to the type first.
std::string as_bits(const std::string& number, const std::string& type) {
  if (type == "f16" || type == "bf16") return cat({"narrow_", type, "(", number, ")"});
  if (type[0] != 'f') return number;
  return cat({type == "f32" ? "as_uint((float)(" : "as_ulong((double)(", number, "))"});
}

// Removes the opcode's last part.
std::string take_type(std::string& opcode) {
  const size_t dot = opcode.rfind('.');
  const std::string type = opcode.substr(dot + 1);
  opcode.erase(dot);
  return type;
}

// With `software`, that is the operation's spelling, and doubles stay bits.
std::string expression_of(std::string opcode, const std::vector<Value>& operands, const char* software) {
  std::string operand_type = take_type(opcode);
  if (opcode == "selp")
    return cat({operands[2], " ? ", bits_in_c(operands[0]), " : ", bits_in_c(operands[1])});
  const bool converts = opcode.rfind("cvt", 0) == 0, compares = opcode.rfind("setp", 0) == 0;
  std::string result_type = converts ? take_type(opcode) : compares ? "pred" : operand_type;
  const Spelling spelling = software ? Spelling{software} : spelling_of(opcode);
  if (software && operand_type == "f64") operand_type = "u64";
  if (software && result_type == "f64") result_type = "u64";
  if (spelling.ignores_sign) operand_type[0] = 'u';
  std::string expression;
  for (const char* next = spelling.expression; *next; ++next) {
    expression += *next == '$' ? as_number(operands[*++next - '0'], operand_type) : std::string(1, *next);
  }
  return as_bits(expression, result_type);
}

class OpenclWriter : public KernelWriter {
 public:
  explicit OpenclWriter(bool has_f64) : KernelWriter(""), has_f64_(has_f64) {
    count_parameter_bytes(sizeof(void*));
  }

  bool misses_f64() const override { return misses_f64_; }

  Value word_of(const Value& low, const Value& high) override {
    return compute(32, "bfi.b32", {high, low, "16", "16"});
  }

  void store(const Words& words, const std::vector<Value>& values) override {
    std::vector<std::string> parts;
    for (const Value& value : values)
      parts.push_back(cat({"(", unsigned_type(8 * words.word_bytes), ")", value}));
    perform(cat({memory_at(words), " = (", vector_type(words), ")(", comma_separated(parts), ")"}),
            words.guard);
  }

  Value address(const Value& base, const Value& offset, int offset_bits, int64_t element_bytes) override {
    const std::string sum =
        cat({base, " + (long)", as_number(offset, cat({"s", offset_bits})), " * ", element_bytes});
    return remembered(sum, [&] {
      const Value result = new_pointer(base[0] == 'g' ? "global" : "local");
      perform(result + " = " + sum);
      return std::vector{result};
    })[0];
  }

  Value shared_memory() override { return "launch_bytes"; }
  void barrier() override { perform("barrier(CLK_LOCAL_MEM_FENCE)"); }
  void assign(const Value& variable, DataType, const Value& value) override {
    perform(variable + " = " + value);
  }
  void label(const std::string& name) override { body_ += name + ":;\n"; }
  void jump_if(const Value& condition, const std::string& label) override {
    perform("goto " + label, condition);
  }

  std::string text(const std::string& kernel_name, int threads) const override {
    std::string text =
        cat({functions(), "__kernel __attribute__((reqd_work_group_size(", threads, ", 1, 1))) void ",
             kernel_name, "(", comma_separated(parameters_), ", __local uint4* launch_shared) {\n",
             "__local char* const launch_bytes = (__local char*)launch_shared;\n"});
    for (const auto& [bits, count] : register_counts_) {
      std::vector<std::string> names;
      for (int number = 0; number < count; ++number) names.push_back(cat({register_prefix(bits), number}));
      text += cat({unsigned_type(bits), " ", comma_separated(names), ";\n"});
    }
    return text + beginning_ + body_ + "}\n";
  }

 private:
  // The text of what the kernel may call.
  const std::string& functions() const {
    const auto read = [](const char* name) {
      return new std::string(Kernel::shipped(name).text(Language::opencl_c));
    };
    static const std::string &plain = *read("functions"), &with_software = *read("software_functions");
    return has_software_doubles_ ? with_software : plain;
  }

  Value write_parameter(bool is_pointer, int64_t bytes) override {
    const std::string name = cat({"p", arguments().size()});
    const Value value = is_pointer ? new_pointer("global") : new_register(register_bits(bytes));
    parameters_.push_back(is_pointer ? cat({"__global char* ", name, ", long ", name, "_bytes_in"})
                                     : cat({unsigned_type(8 * bytes), " ", name}));
    beginning_ += cat({value, " = ", name, is_pointer ? " + " + name + "_bytes_in" : "", ";\n"});
    if (is_pointer) count_parameter_bytes(sizeof(int64_t));
    return value;
  }

  void write_operation(const Value& result, const std::string& opcode,
                       const std::vector<Value>& operands) override {
    const char* software = nullptr;
    if (!has_f64_ && opcode.find("f64") != std::string::npos && opcode != "selp.f64") {
      const auto found = software_spellings().find(opcode);
      if (found != software_spellings().end()) software = found->second;
      (software ? has_software_doubles_ : misses_f64_) = true;
    }
    perform(result + " = " + expression_of(opcode, operands, software));
  }

  // A function whose name begins with "to_" gives an integer, and one with "from_" takes one.
  void write_call(const Value& result, const std::string& function, DataType real,
                  const std::vector<Value>& operands) override {
    const bool gives_integer = function.rfind("to_", 0) == 0, takes_integer = function.rfind("from_", 0) == 0;
    const bool takes_bits = !has_f64_ && real == DataType::f64;
    if (takes_bits) (gives_integer || function == "mod" ? has_software_doubles_ : misses_f64_) = true;
    const std::string type = takes_bits ? "u64" : to_text(real);
    std::vector<std::string> numbers;
    for (const Value& operand : operands) numbers.push_back(as_number(operand, takes_integer ? "u32" : type));
    const std::string number = cat({function, "_", real, "(", comma_separated(numbers), ")"});
    perform(result + " = " + (gives_integer ? number : as_bits(number, type)));
  }

  void write_load(const std::vector<Value>& results, int, const Words& words) override {
    body_ += cat({"{\n", vector_type(words), " loaded = 0;\n"});
    perform("loaded = " + memory_at(words), words.guard);
    for (int i = 0; i < words.count; ++i) {
      perform(cat({results[i], " = loaded", words.count > 1 ? cat({".s", i}) : ""}));
    }
    body_ += "}\n";
  }

  void write_halves(const std::vector<Value>& results, const Value& word) override {
    perform(cat({results[0], " = ", word, ", ", results[1], " = ", word, " >> 16"}));
  }

  // Its name begins with its address space.
  Value new_pointer(const char* space) {
    const Value name = cat({space, "_", pointer_count_++});
    beginning_ += cat({"__", space, " char* ", name, ";\n"});
    return name;
  }

  static std::string vector_type(const Words& words) {
    return unsigned_type(8 * words.word_bytes) + (words.count > 1 ? std::to_string(words.count) : "");
  }

  // A kernel may write memory as words of one size and read it as words of another.
  std::string memory_at(const Words& words) {
    const std::string type = vector_type(words), aliasing = "any_" + type;
    const std::string definition = cat({"typedef ", type, " __attribute__((may_alias)) ", aliasing, ";\n"});
    if (beginning_.find(definition) == std::string::npos) beginning_ += definition;
    const char* const space = words.space == std::string("global") ? "__global " : "__local ";
    return cat({"*(", space, aliasing, "*)(", words.address, " + ", words.offset, ")"});
  }

  void perform(const std::string& statement, const Value& guard = {}) {
    body_ += (guard.empty() ? "" : "if (" + guard + ") ") + statement + ";\n";
  }

  const bool has_f64_;
  bool has_software_doubles_ = false, misses_f64_ = false;
  std::string beginning_;  // Declarations, and the statements that read the parameters.
  int pointer_count_ = 0;
};

}  // namespace

std::unique_ptr<KernelWriter> new_opencl_writer(bool has_f64) {
  return std::make_unique<OpenclWriter>(has_f64);
}

}  // namespace zdnn::gpu
