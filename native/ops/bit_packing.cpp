#include "ops/bit_packing.hpp"

#include "base/cpu.hpp"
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
  builder.kernel("unpack bits", {reads(bytes), writes(booleans)}, [count](KernelArgs args) {
    const uint8_t* const packed = args.get<uint8_t>(0);
    uint8_t* const unpacked = args.get<uint8_t>(1);
    parallel_for(count, grain_for(8), [=](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        const uint8_t byte = packed[i];
        for (int bit = 0; bit < 8; ++bit) unpacked[8 * i + bit] = byte >> bit & 1;
      }
    });
  });
  return booleans.reinterpreted(bits);
}

void pack_bits(PlanBuilder& builder, const Tensor& booleans, const Tensor& bytes) {
  const int64_t count = bytes.layout.count();
  const Tensor all = booleans.reinterpreted(one_byte_each(count));
  builder.kernel("pack bits", {reads(all), writes(bytes)}, [count](KernelArgs args) {
    const uint8_t* const unpacked = args.get<uint8_t>(0);
    uint8_t* const packed = args.get<uint8_t>(1);
    parallel_for(count, grain_for(8), [=](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        uint8_t byte = 0;
        for (int bit = 0; bit < 8; ++bit) byte |= (unpacked[8 * i + bit] != 0) << bit;
        packed[i] = byte;
      }
    });
  });
}

}  // namespace zdnn
