// The operators of elementwise expressions.
#pragma once

namespace zdnn {

// Comparisons and logical operators give 0 or 1, and take anything but 0 as true.
enum class Op {
  // Leaves.
  load,
  constant,
  index,   // The element's position along an axis.
  result,  // Stands for an operation's result in the tail that follows it.
  // Unary.
  cast,  // Rounds to a storage type.
  neg,
  abs,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  tanh,
  sigmoid,
  erf,
  gelu,
  gelu_tanh,
  sin,
  cos,
  tan,
  floor,
  ceil,
  trunc,
  logical_not,
  // Binary.
  add,
  sub,
  mul,
  div,
  mod,  // As C's fmod.
  pow,
  atan2,
  min,  // A NaN loses to a number.
  max,
  min_or_nan,
  max_or_nan,
  eq,
  ne,
  lt,
  le,
  gt,
  ge,
  logical_and,
  logical_or,
  // Ternary.
  select,  // a ? b : c
};

}  // namespace zdnn
