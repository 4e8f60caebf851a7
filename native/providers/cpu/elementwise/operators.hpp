// The host's loops for the operators of elementwise expressions.
#pragma once

#include <cstdint>

#include "plan/operators.hpp"

namespace zdnn {

// y[i] = op(a[i], b[i], c[i]) for an operator after `cast`. y may be one of the operands.
template <class T>
void apply_operator(Op op, T* y, const T* a, const T* b, const T* c, int64_t count);

}  // namespace zdnn
