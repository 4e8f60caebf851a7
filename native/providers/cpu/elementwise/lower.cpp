#include "base/cpu.hpp"
#include "base/text.hpp"
#include "ops/bit_packing.hpp"
#include "ops/token_positions.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/elementwise/elementwise.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

Answer<> take_map(PlanBuilder& builder, const Map& map) {
  const CompiledMap compiled = compile_map(map.outputs);
  std::vector<Use> uses;
  for (const Tensor& input : compiled.inputs) uses.push_back(reads(input));
  for (const Output& output : map.outputs) uses.push_back(writes(output.tensor));
  const Output& first = map.outputs[0];
  const std::string name =
      cat({first.tail->op == Op::load ? "copy" : "elementwise", " host ", first.tensor.layout});
  builder.add({name, Step::Place::host, elementwise_kernel(compiled.program)}, uses, true);
  return Done{};
}

Answer<> take_unpacking(PlanBuilder& builder, const UnpackBits& work) {
  const auto& [bytes, booleans] = work;
  const int64_t count = bytes.layout.count();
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
  return Done{};
}

Answer<> take_packing(PlanBuilder& builder, const PackBits& work) {
  const auto& [booleans, bytes] = work;
  const int64_t count = bytes.layout.count();
  builder.kernel("pack bits", {reads(booleans), writes(bytes)}, [count](KernelArgs args) {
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
  return Done{};
}

Answer<bool> prefers_float_positions(PlanBuilder&, const PrefersFloatPositions&) { return false; }

}  // namespace

void cpu::serve_elementwise(Provider& provider) {
  provider.add(take_map);
  provider.add(take_unpacking);
  provider.add(take_packing);
  provider.add(prefers_float_positions);
}

}  // namespace zdnn
