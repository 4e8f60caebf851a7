// Steps that float arithmetic, comparisons and conversions share.
#pragma once

#include "emulated_cuda/instructions/decoder.hpp"

namespace emulated_cuda {

// A value of <cfenv> for the modifier rn, rz, rm or rp, with or without a final i. No modifier means rn.
int rounding_direction(std::string_view modifier);

// Makes the instruction run while the host rounds in this direction.
void set_rounding(Instruction& instruction, int direction);

// Each of these gives the handler of one step on values of a float type.
Handler flush_subnormals(const Type& type);
Handler clamp_to_unit(const Type& type);
Handler widen_to_f32(const Type& type);  // From the low half, if the type is a pair.

}  // namespace emulated_cuda
