#include "providers/gpu/matmul/arithmetic.hpp"

namespace zdnn::gpu {
namespace {

constexpr int64_t kNibbleValues = 16;

bool fits_floats(DataType type) { return is_floating(type) ? type != DataType::f64 : size_of(type) == 1; }

}  // namespace

Arithmetic arithmetic_for(DataType first, DataType second, int64_t terms) {
  if (!fits_floats(first) || !fits_floats(second)) return Arithmetic::doubles;
  if (is_floating(first) || is_floating(second)) return Arithmetic::floats;
  const auto largest = [](DataType type) { return type == DataType::s8 ? 128 : 255; };
  // f32 holds every integer up to this.
  constexpr int64_t kExact = 1 << 24;
  if (terms <= kExact / (largest(first) * largest(second))) return Arithmetic::floats;
  return terms <= kExact / (largest(first) * (kNibbleValues - 1)) ? Arithmetic::nibbles : Arithmetic::doubles;
}

DataType common_type(DataType first, DataType second) {
  if (size_of(first) == 1) return size_of(second) == 1 ? DataType::f16 : second;
  return size_of(second) == 1 || first == second ? first : DataType::f32;
}

void multiply_by_nibbles(PlanBuilder& builder, const Tensor& factor, const Output& output,
                         FunctionRef<void(const Tensor& nibbles, const Tensor& sums)> multiply) {
  const Layout parts = factor.layout.compact(DataType::f16),
               sums = output.tensor.layout.compact(DataType::f32);
  const Tensor high = builder.temporary(parts), low = builder.temporary(parts);
  const Expr value = factor, sixteens = apply(Op::floor, value * (1.0 / kNibbleValues));
  builder.map_all({{high, sixteens}, {low, value - sixteens * kNibbleValues}});
  const Tensor high_sums = builder.temporary(sums), low_sums = builder.temporary(sums);
  multiply(high, high_sums);
  multiply(low, low_sums);
  builder.store(output, Expr(high_sums) * kNibbleValues + low_sums);
}

}  // namespace zdnn::gpu
