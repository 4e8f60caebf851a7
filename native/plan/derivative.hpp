#pragma once

#include "plan/expr.hpp"

namespace zdnn {

// gradient times the derivative of `function` by `variable`, one of its parts. Refuses an operator whose
// derivative is not known.
Expr back_propagate(const Expr& gradient, const Expr& function, const Expr& variable);

}  // namespace zdnn
