// Reads a PTX module into kernels.
#pragma once

#include <functional>
#include <string_view>

#include "emulated_cuda/ptx/syntax.hpp"

namespace emulated_cuda {

// Gives a .global or .const variable its device memory, with these contents, and returns the address.
using PlaceVariable = std::function<u64(std::string_view name, const std::vector<char>& contents)>;

// Throws a Refusal for anything outside the subset that ZLUDA translates correctly.
std::vector<Kernel> read_module(std::string_view text, const PlaceVariable& place);

}  // namespace emulated_cuda
