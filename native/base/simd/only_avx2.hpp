// Put in front of each kernel in a sanitizer's build, which takes three times as long for three instruction
// sets. cpu_isa() agrees there.
#pragma once

#include "base/simd/vectorize.hpp"

#define vectorized run_avx2
