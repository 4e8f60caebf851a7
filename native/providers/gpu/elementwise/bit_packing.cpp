// Booleans to and from bits, as maps over [bytes, 8].
#include "ops/bit_packing.hpp"

#include "plan/builder.hpp"
#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

constexpr int kBits = 8;

Tensor in_rows(const Tensor& tensor, int64_t width) {
  return tensor.reinterpreted(Layout::packed(DataType::u8, {tensor.layout.count() / width, width}));
}

Answer<> take_unpacking(PlanBuilder& builder, const UnpackBits& work) {
  const Tensor bytes = in_rows(work.bytes, 1);
  Expr shifted = bytes;
  for (int bit = 1; bit < kBits; ++bit) shifted = select(Expr::index(1) >= bit, shifted * 0.5, shifted);
  const Expr half = apply(Op::floor, shifted) * 0.5;
  builder.map(in_rows(work.booleans, kBits), half > apply(Op::floor, half));
  return Done{};
}

Answer<> take_packing(PlanBuilder& builder, const PackBits& work) {
  const Tensor booleans = in_rows(work.booleans, kBits);
  Expr sum = 0.0;
  for (int bit = 0; bit < kBits; ++bit) sum = sum + select(booleans.sliced(1, bit, 1), 1 << bit, 0.0);
  builder.map(in_rows(work.bytes, 1), sum);
  return Done{};
}

}  // namespace

void serve_bit_packing(Provider& provider) {
  provider.add(take_unpacking);
  provider.add(take_packing);
}

}  // namespace zdnn::gpu
