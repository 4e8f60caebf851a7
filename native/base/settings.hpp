// Environment variables. Letter case and surrounding spaces never matter in a value.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace zdnn {

// Trimmed and in lower case; empty when unset.
std::string setting(const char* name);

// Trimmed only, since a file's name has its case.
std::string setting_path(const char* name);

// The position of the value in `choices`, or 0 when unset. Any other value fails, naming the choices.
int setting_choice(const char* name, std::initializer_list<const char*> choices);

// 1, on, true or yes against 0, off, false or no.
bool setting_switch(const char* name, bool when_unset);

// A whole number that is not negative.
int64_t setting_number(const char* name, int64_t when_unset);

// The settings that take effect after cudnnCreate. It reads them too, so that a wrong value fails there.
struct Tuning {
  int isas_forbidden = setting_choice("ZDNN_MAX_ISA", {"avx512", "avx2", "baseline"});
  int64_t plan_cache_size = setting_number("ZDNN_PLAN_CACHE_SIZE", 1024);
  int64_t slab_bytes = setting_number("ZDNN_SLAB_BYTES", 48 << 20);
  bool fusion = setting_switch("ZDNN_FUSION", true);
  bool winograd = setting_switch("ZDNN_WINOGRAD", true);
};

// ZDNN_SLAB_BYTES: larger convolutions are computed and staged in parts of about this size.
int64_t slab_bytes();

}  // namespace zdnn
