// The matrix products of a mixture of experts. Rows come in groups, whose bounds are as in
// ops/indexed_rows.hpp, and group g belongs to expert g % experts. Weights are [expert, in, out].
#pragma once

#include "plan/expr.hpp"

namespace zdnn {

// The type of the sums. Those of integers are exact in double.
inline DataType grouped_arithmetic(DataType a, DataType b) {
  const bool is_double = a == DataType::f64 || b == DataType::f64;
  return is_double || (!is_floating(a) && !is_floating(b)) ? DataType::f64 : DataType::f32;
}

// In both, rows are [1, row, feature], and tensors have any types and strides.

// Row r of dst is row r of src times the weights of its expert, or zeros if it is in no group.
struct GroupedMatmul {
  static constexpr char kName[] = "grouped matrix product";

  Tensor src, weights, bounds;
  Output dst;
};

// The gradient of those weights.
struct GroupedMatmulGradient {
  static constexpr char kName[] = "gradient of a grouped matrix product";

  Tensor src, diff_dst, bounds;
  Output diff_weights;
};

}  // namespace zdnn
