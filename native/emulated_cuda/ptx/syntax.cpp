#include "emulated_cuda/ptx/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "emulated_cuda/instructions/numbers.hpp"

namespace emulated_cuda {
namespace {

constexpr Type kTypes[] = {
    {"b32", Type::bits, 32},
    {"b64", Type::bits, 64},
    {"b16", Type::bits, 16},
    {"b8", Type::bits, 8},
    {"u32", Type::unsigned_integer, 32},
    {"u64", Type::unsigned_integer, 64},
    {"u16", Type::unsigned_integer, 16},
    {"u8", Type::unsigned_integer, 8},
    {"s32", Type::signed_integer, 32},
    {"s64", Type::signed_integer, 64},
    {"s16", Type::signed_integer, 16},
    {"s8", Type::signed_integer, 8},
    {"f32", Type::floating, 32},
    {"f64", Type::floating, 64},
    {"f16", Type::floating, 16},
    {"f16x2", Type::floating, 32, true},
    {"bf16", Type::bfloat, 16},
    {"bf16x2", Type::bfloat, 32, true},
    {"e4m3x2", Type::e4m3, 16, true},
    {"e5m2x2", Type::e5m2, 16, true},
    {"pred", Type::predicate, 1},
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_character(char c) {
  return std::isalnum(static_cast<u8>(c)) || c == '_' || c == '$' || c == '%' || c == '.';
}

// The length of the word or number that starts the text. Words include their dots and double colons.
size_t word_length(std::string_view text) {
  size_t end = 0;
  while (end < text.size()) {
    const bool is_exponent_sign = (text[end] == '-' || text[end] == '+') && is_digit(text[0]) &&
                                  (text[end - 1] | ' ') == 'e' && text.substr(0, end).find('.') != text.npos;
    if (is_word_character(text[end]) || is_exponent_sign) {
      ++end;
    } else if (text.substr(end, 2) == "::") {
      end += 2;
    } else {
      break;
    }
  }
  return end;
}

template <class T, class... Base>
bool parse_number(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  for (const Type& type : kTypes) {
    if (type == name) return type;
  }
  return {};
}

Type bits_type(int width) { return *find_type("b" + std::to_string(width)); }

bool is_among(std::string_view word, std::string_view words) {
  for (size_t start = 0; start < words.size();) {
    const size_t end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
    start = end + 1;
  }
  return false;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  u32 line = 1;
  const auto through = [&](std::string_view closer, size_t from) {
    const size_t end = text.find(closer, from);
    if (end == text.npos) throw Refusal{line, "a comment or string has no end"};
    return end + closer.size();
  };
  while (!text.empty()) {
    const char first = text[0];
    size_t length = 1;
    if (first == ' ' || first == '\t' || first == '\r' || first == '\n') {
      line += first == '\n';
    } else if (text.substr(0, 2) == "//") {
      length = std::min(text.find('\n'), text.size());
    } else if (text.substr(0, 2) == "/*") {
      length = through("*/", 2);
      line += std::count(text.begin(), text.begin() + length, '\n');
    } else {
      if (first == '"') {
        length = through("\"", 1);
      } else if (is_word_character(first)) {
        length = word_length(text);
      } else if (std::string_view(",;:[]{}()<>+-@!|=").find(first) == text.npos) {
        throw Refusal{line, "ZLUDA does not know the character " + std::string(1, first)};
      }
      tokens.push_back({text.substr(0, length), line});
    }
    text.remove_prefix(length);
  }
  tokens.push_back({"", line});
  return tokens;
}

std::string_view Cursor::next() {
  if (token_->text.empty()) refuse("the text ends too early");
  return token_++->text;
}

bool Cursor::accept(std::string_view text) {
  if (token_->text != text) return false;
  ++token_;
  return true;
}

void Cursor::expect(std::string_view text) {
  if (!accept(text)) refuse("expected " + std::string(text) + " and found " + std::string(peek()));
}

void Cursor::skip_line() {
  for (const u32 first = line(); line() == first && !peek().empty();) next();
}

std::string_view Cursor::identifier() {
  if (peek() == "_") refuse("ZLUDA refuses the _ operand");
  const char first = peek().empty() ? '.' : peek()[0];
  if (!is_word_character(first) || is_digit(first) || first == '.') {
    refuse("expected a name and found " + std::string(peek()));
  }
  return next();
}

Operand Cursor::literal() {
  const bool negative = accept("-");
  std::string_view text = next();
  const char prefix = text.size() > 2 && text[0] == '0' ? text[1] | ' ' : 0;
  Operand result;
  bool valid;
  if (prefix == 'f' || prefix == 'd') {
    result.kind = prefix == 'f' ? Operand::f32 : Operand::f64;
    valid = text.size() == (prefix == 'f' ? 10 : 18) && parse_number(text.substr(2), result.value, 16) &&
            !negative;
  } else if (text.find('.') != text.npos) {
    double value = 0;
    valid = parse_number(text, value);
    result.kind = Operand::f64;
    result.value = bit_cast<u64>(negative ? -value : value);
  } else {
    if (text.back() == 'U') text.remove_suffix(1);
    result.kind = Operand::integer;
    const bool is_octal = text.size() > 1 && text[0] == '0';
    valid = prefix == 'x' ? parse_number(text.substr(2), result.value, 16)
                          : parse_number(text, result.value, is_octal ? 8 : 10);
    if (negative) result.value = -result.value;
  }
  if (!valid) refuse("cannot read the number " + std::string(text));
  return result;
}

u64 Cursor::integer() {
  const Operand number = literal();
  if (number.kind != Operand::integer) refuse("expected an integer");
  return number.value;
}

Operand Cursor::operand() {
  Operand result;
  if (peek() == "{" || peek() == "(") {
    const char* closer = next() == "{" ? "}" : ")";
    result.kind = Operand::list;
    while (!accept(closer)) {
      if (!result.elements.empty()) expect(",");
      result.elements.push_back(operand());
    }
    return result;
  }
  if (peek() == "-" || (!peek().empty() && is_digit(peek()[0]))) return literal();
  if (accept("WARP_SZ")) return {Operand::integer, "", kLanes, false, {}};
  if (accept("[")) result.kind = Operand::address;
  result.negated = accept("!");
  result.name = identifier();
  if (result.name == "generic" && accept("(")) {
    result.name = identifier();
    expect(")");
  }
  if (accept("+")) result.value = integer();
  if (result.kind == Operand::address) expect("]");
  if (accept("|")) return {Operand::list, "|", 0, false, {result, operand()}};
  return result;
}

Statement Cursor::statement() {
  Statement result;
  result.line = line();
  if (accept("@")) result.guard = operand();
  result.text = identifier();
  while (!accept(";")) {
    if (!result.operands.empty()) expect(",");
    result.operands.push_back(operand());
  }
  return result;
}

Declaration Cursor::declaration() {
  Declaration result;
  result.space = next();
  if (accept(".align")) result.alignment = integer();
  const std::optional<Type> type = find_type(peek().substr(!peek().empty()));
  if (!type || peek()[0] != '.') refuse("cannot declare a variable of type " + std::string(peek()));
  next();
  result.type = *type;
  if (result.alignment & (result.alignment - 1)) refuse("an alignment must be a power of two");
  result.alignment = std::max({result.alignment, type->bytes(), 1u});
  if (accept(".ptr")) {  // Describes what a parameter points at, which changes nothing here.
    accept(".global");
    if (accept(".align")) integer();
  }
  return declarator(result);
}

Declaration Cursor::declarator(Declaration result) {
  result.name = identifier();
  result.bytes = result.type.bytes();
  result.numbered = 0;
  result.initial_values.clear();
  if (accept("<")) {
    result.numbered = integer();
    expect(">");
  }
  int dimensions = 0;
  for (; accept("["); ++dimensions) {
    result.bytes *= peek() == "]" ? 0 : integer();
    if (result.bytes >> 31) refuse("the array is too large");
    expect("]");
  }
  if (accept("=")) {
    if (dimensions > 1) refuse("ZLUDA initialises only arrays of one dimension");
    const Operand value = operand();
    result.initial_values = value.kind == Operand::list ? value.elements : std::vector{value};
    if (!result.bytes) result.bytes = result.initial_values.size() * result.type.bytes();
  }
  return result;
}

std::optional<u64> literal_bits(const Operand& literal, const Type& type) {
  if (literal.kind == Operand::integer) {
    if (type.kind == Type::predicate) return literal.value ? ~0ull : 0;
    if (type.is_integer()) return literal.value;
  } else if (literal.kind == Operand::f32) {
    if (type == "f32" || type == "b32") return literal.value;
    if (type == "f64") return bit_cast<u64, double>(bit_cast<float, u32>(literal.value));
  } else if (literal.kind == Operand::f64) {
    if (type == "f64" || type == "b64") return literal.value;
    if (type == "f32") return bit_cast<u32, float>(bit_cast<double>(literal.value));
  }
  return {};
}

}  // namespace emulated_cuda
