// Booleans stored eight to a byte, from the lowest bit up. Their layout's strides count bits.
#pragma once

#include "plan/tensor.hpp"

namespace zdnn {

class PlanBuilder;

// The bytes that hold booleans of this layout.
Layout bytes_of_bits(const Layout& bits);
// Whether those bytes hold nothing else.
bool fills_its_bytes(const Layout& bits);

// A temporary with one byte for every bit of `bytes`, gaps included, viewed as `bits`.
Tensor unpack_bits(PlanBuilder& builder, const Tensor& bytes, const Layout& bits);
// `booleans` comes from unpack_bits, or else fills its bytes.
void pack_bits(PlanBuilder& builder, const Tensor& booleans, const Tensor& bytes);

// The work that the two functions above offer. Both tensors are packed, with eight booleans for each byte.
struct UnpackBits {
  static constexpr char kName[] = "unpacking of bits";

  Tensor bytes, booleans;
};

struct PackBits {
  static constexpr char kName[] = "packing of bits";

  Tensor booleans, bytes;
};

}  // namespace zdnn
