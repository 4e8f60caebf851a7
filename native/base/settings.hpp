// Environment variables. Letter case and surrounding spaces never matter in a value.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace zdnn {

// Trimmed and in lower case; empty when unset.
std::string setting(const char* name);

// The position of the value in `choices`, or 0 when unset. Any other value fails, naming the choices.
int setting_choice(const char* name, std::initializer_list<const char*> choices);

// 1, on, true or yes against 0, off, false or no.
bool setting_switch(const char* name, bool when_unset);

// A whole number that is not negative.
int64_t setting_number(const char* name, int64_t when_unset);

// ZDNN_SLAB_BYTES: larger convolutions are computed and staged in parts of about this size.
int64_t slab_bytes();

}  // namespace zdnn
