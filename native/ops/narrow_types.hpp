// Storage types that have no arithmetic of their own. Their values are decoded into a wider type and encoded
// from it, by elementwise passes. Two 4-bit values share a byte, the first in the low half, and their
// layout's strides count half bytes.
#pragma once

#include "plan/expr.hpp"

namespace zdnn {

class PlanBuilder;

enum class Coding { none, e8m0, e2m1, int4, uint4 };

// The type that holds the decoded values.
DataType decoded_type(Coding coding);

// The bytes that hold values of this layout, and whether they hold nothing else.
Layout bytes_of_codes(Coding coding, const Layout& values);
bool fills_its_bytes(Coding coding, const Layout& values);

// A temporary with the layout `values`. For 4-bit types it also keeps what lies in the gaps.
Tensor decode(PlanBuilder& builder, Coding coding, const Tensor& bytes, const Layout& values);
// `values` comes from `decode`, or else fills its bytes.
void encode(PlanBuilder& builder, Coding coding, const Tensor& values, const Tensor& bytes);

// The nearest value of the type, with ties to even and saturation. E8M0 rounds up instead.
Expr rounded_to(Coding coding, const Expr& value);

}  // namespace zdnn
