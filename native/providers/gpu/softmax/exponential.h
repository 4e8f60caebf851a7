// exp and log by the hardware's approximations. A result below 2^-126 is 0.
#pragma once

#include "providers/gpu/kernel/dialect.h"

FUNCTION float exponential(float value) { return normal_power_of_two(value * 1.44269504f); }
FUNCTION float logarithm(float value) { return log_base_two(value) * 0.693147181f; }
