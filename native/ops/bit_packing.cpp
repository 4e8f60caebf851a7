#include "ops/bit_packing.hpp"

#include "plan/builder.hpp"

namespace zdnn {
namespace {

Layout one_byte_each(int64_t byte_count) { return Layout::packed(DataType::boolean, {8 * byte_count}); }

}  // namespace

Layout bytes_of_bits(const Layout& bits) {
  return Layout::packed(DataType::u8, {ceil_div(bits.end_byte(), 8)});
}

bool fills_its_bytes(const Layout& bits) { return bits.is_dense() && bits.count() % 8 == 0; }

Tensor unpack_bits(PlanBuilder& builder, const Tensor& bytes, const Layout& bits) {
  const int64_t count = bytes.layout.count();
  const Tensor booleans = builder.temporary(one_byte_each(count));
  builder.offer(UnpackBits{bytes, booleans});
  return booleans.reinterpreted(bits);
}

void pack_bits(PlanBuilder& builder, const Tensor& booleans, const Tensor& bytes) {
  const int64_t count = bytes.layout.count();
  const Tensor all = booleans.reinterpreted(one_byte_each(count));
  builder.offer(PackBits{all, bytes});
}

}  // namespace zdnn
