#pragma once

#include "ops/matmul.hpp"

namespace zdnn {

// Whether floats are too narrow for its sums, or its rows too long for oneDNN. The host's own kernel takes it
// then.
bool needs_double(const Matmul& product);

}  // namespace zdnn
