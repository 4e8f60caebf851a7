#pragma once

#include "hostcuda/driver.hpp"

namespace zdnn::hostcuda {

// Keeps a failure for cudaGetLastError, and returns `result`.
Result remember(Result result);

// The runtime makes the primary context current on first use, and programs that mix both APIs rely on it.
void enter_context();

}  // namespace zdnn::hostcuda
