// Reads what stands outside function bodies.
#include "emulated_cuda/ptx/module.hpp"

#include <cstring>

#include "emulated_cuda/ptx/builder.hpp"

namespace emulated_cuda {
namespace {

std::vector<Declaration> read_parameters(Cursor& cursor) {
  std::vector<Declaration> parameters;
  if (!cursor.accept("(")) return parameters;
  while (!cursor.accept(")")) {
    if (!parameters.empty()) cursor.expect(",");
    if (!is_among(cursor.peek(), ".param .reg")) cursor.refuse("expected a parameter");
    parameters.push_back(cursor.declaration());
  }
  return parameters;
}

Dim3 read_dimensions(Cursor& cursor) {
  Dim3 size = {1, 1, 1};
  int axis = 0;
  do size[axis++] = cursor.integer();
  while (axis < 3 && cursor.accept(","));
  return size;
}

void skip_braces(Cursor& cursor) {
  cursor.expect("{");
  for (int depth = 1; depth;) {
    const std::string_view token = cursor.next();
    depth += (token == "{") - (token == "}");
  }
}

void read_function(Cursor& cursor, ModuleScope& module) {
  Function function;
  function.is_kernel = cursor.next() == ".entry";
  if (!function.is_kernel) function.results = read_parameters(cursor);
  function.name = cursor.next();
  function.parameters = read_parameters(cursor);
  while (cursor.peek() != "{" && cursor.peek() != ";") {
    const std::string_view directive = cursor.next();
    if (directive == ".maxntid" || directive == ".reqntid") {
      const Dim3 size = read_dimensions(cursor);
      function.max_threads = std::min(function.max_threads, size[0] * size[1] * size[2]);
      if (directive == ".reqntid") function.required_block = size;
    } else if (directive == ".minnctapersm" || directive == ".maxnreg") {
      cursor.integer();
    } else if (directive != ".noreturn") {
      cursor.refuse("the directive " + std::string(directive) + " is outside the portable subset");
    }
  }
  if (cursor.accept(";")) {
    module.functions.emplace(function.name, function);
    return;
  }
  if (module.functions[function.name].body) cursor.refuse(std::string(function.name) + " is defined twice");
  function.body = cursor;
  skip_braces(cursor);
  module.functions[function.name] = function;
}

std::vector<char> initial_contents(const Cursor& cursor, const Declaration& variable,
                                   const ModuleScope& module) {
  std::vector<char> contents(variable.bytes);
  const size_t step = variable.type.bytes();
  if (!variable.bytes || variable.initial_values.size() * step > variable.bytes) {
    cursor.refuse(std::string(variable.name) + " has no size, or too many initial values");
  }
  char* next = contents.data();
  for (const Operand& value : variable.initial_values) {
    std::optional<u64> bits = literal_bits(value, variable.type);
    if (module.variables.count(value.name)) bits = module.variables.at(value.name).address + value.value;
    if (!bits) cursor.refuse("an initial value does not suit " + std::string(variable.name));
    std::memcpy(next, &*bits, step);
    next += step;
  }
  return contents;
}

void read_variable(Cursor& cursor, ModuleScope& module, const PlaceVariable& place) {
  const Declaration variable = cursor.declaration();
  Symbol symbol{Symbol::variable, variable.type,     kNoRow, Space::global, 0,
                variable.bytes,   variable.alignment};
  if (variable.space == ".shared") {
    symbol.kind = variable.bytes ? Symbol::module_shared : Symbol::dynamic_shared;
    symbol.space = Space::shared;
  } else {
    symbol.address = place(variable.name, initial_contents(cursor, variable, module));
  }
  if (!module.variables.emplace(variable.name, symbol).second) {
    cursor.refuse(std::string(variable.name) + " is declared twice");
  }
  cursor.expect(";");
}

void read_header(Cursor& cursor) {
  cursor.expect(".version");
  cursor.next();
  cursor.expect(".target");
  do cursor.next();
  while (cursor.accept(","));
  if (!cursor.accept(".address_size") || cursor.integer() != 64) {
    cursor.refuse("without .address_size 64, ZLUDA takes addresses to have 32 bits");
  }
}

}  // namespace

std::vector<Kernel> read_module(std::string_view text, const PlaceVariable& place) {
  const std::vector<Token> tokens = tokenize(text);
  Cursor cursor(tokens.data());
  read_header(cursor);
  ModuleScope module;
  while (!cursor.peek().empty()) {
    while (is_among(cursor.peek(), ".visible .extern .weak")) cursor.next();
    if (is_among(cursor.peek(), ".entry .func")) {
      read_function(cursor, module);
    } else if (is_among(cursor.peek(), ".global .const .shared")) {
      read_variable(cursor, module, place);
    } else if (cursor.accept(".section")) {
      cursor.next();
      skip_braces(cursor);
    } else if (cursor.peek() == ".file") {
      cursor.skip_line();
    } else {
      cursor.refuse("the directive " + std::string(cursor.peek()) + " is outside the portable subset");
    }
  }
  std::vector<Kernel> kernels;
  for (const auto& [name, function] : module.functions) {
    if (!function.body) continue;
    Kernel kernel = Builder::build(module, function);
    if (function.is_kernel) kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace emulated_cuda
