#pragma once

#include "base/function_ref.hpp"
#include "plan/expr.hpp"

namespace zdnn {

// The roots with each part replaced by `change(part)`, operands first. Shared parts stay shared.
std::vector<Expr> rewritten(const std::vector<Expr>& roots, FunctionRef<Expr(const Expr&)> change);

}  // namespace zdnn
