// PTX text as tokens, and the pieces of syntax that are read from them.
#pragma once

#include <optional>
#include <string_view>

#include "emulated_cuda/machine/kernel.hpp"

namespace emulated_cuda {

// Why a module cannot be loaded.
struct Refusal {
  u32 line;
  std::string reason;
};

struct Type {
  enum Kind : u8 { bits, unsigned_integer, signed_integer, floating, bfloat, e4m3, e5m2, predicate };
  std::string_view name;
  Kind kind;
  int width;  // In bits, of both halves if it is a pair such as f16x2.
  bool pair = false;

  bool wide() const { return width == 64; }
  u32 bytes() const { return width / 8; }
  bool is_integer() const { return kind <= signed_integer; }
  bool is_signed() const { return kind == signed_integer; }
  bool operator==(std::string_view other) const { return name == other; }
};

std::optional<Type> find_type(std::string_view name);
Type bits_type(int width);

// Whether `word` is one of the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);

struct Operand {
  enum Kind { symbol, integer, f32, f64, address, list } kind = symbol;
  std::string_view name;  // Of a symbol or an address's base.
  u64 value = 0;          // A literal's bits, or the offset from a symbol.
  bool negated = false;
  std::vector<Operand> elements;  // Of {a, b}, (a, b) or a|b.
};

struct Statement {
  u32 line = 0;
  std::string_view text;  // The opcode with its modifiers.
  std::optional<Operand> guard;
  std::vector<Operand> operands;
};

struct Declaration {
  std::string_view space, name;
  Type type;
  u32 alignment = 0;
  u64 bytes = 0;
  u32 numbered = 0;  // N in %r<N>.
  std::vector<Operand> initial_values;
};

struct Token {
  std::string_view text;
  u32 line;
};

// The last token is empty.
std::vector<Token> tokenize(std::string_view text);

// A position in a list of tokens.
class Cursor {
 public:
  explicit Cursor(const Token* token = nullptr) : token_(token) {}

  std::string_view peek(int ahead = 0) const { return token_->text.empty() ? "" : token_[ahead].text; }
  u32 line() const { return token_->line; }
  std::string_view next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void skip_line();
  [[noreturn]] void refuse(const std::string& reason) const { throw Refusal{line(), reason}; }

  u64 integer();
  Statement statement();
  Declaration declaration();                     // As in `.shared .align 4 .b8 tile[64]`.
  Declaration declarator(Declaration previous);  // The next name of a declaration, after a comma.

 private:
  Operand literal();
  Operand operand();
  std::string_view identifier();

  const Token* token_;
};

// A literal's bits as a value of the type, or nothing if PTX does not allow it there.
std::optional<u64> literal_bits(const Operand& literal, const Type& type);

}  // namespace emulated_cuda
