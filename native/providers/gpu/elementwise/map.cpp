#include "providers/gpu/elementwise/map.hpp"

#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

constexpr int64_t kMostParameterBytes = 4096;

Answer<> take_map(PlanBuilder& builder, const Map& map) {
  if (map.outputs[0].tensor.layout.count() == 0) return Done{};
  CompiledMap compiled = compile_map(map.outputs);
  Walk walk(compiled, map.outputs);
  const std::optional<int> crossing = walk.crossing_axis();
  if (crossing) walk.swap_axes(1, *crossing);
  const MapKernel printed = (crossing ? print_tiled_map : print_linear_map)(builder, walk, compiled.program);
  if (printed.writer.parameter_bytes() > kMostParameterBytes)
    return Declined{"its tensors and constants need more than a kernel's 4 KiB of parameters"};
  if (printed.blocks > Launch::kMostBlocks[0]) return Declined{"it has too many elements for one launch"};

  const Kernel& kernel = Kernel::printed(printed.name, printed.writer.module(printed.name, kMapThreads));
  launch(builder, map.outputs[0].tail->op == Op::load ? "copy" : "elementwise",
         {kernel, {printed.blocks, 1, 1}, kMapThreads, printed.shared_bytes}, printed.writer.arguments(),
         true);
  return Done{};
}

}  // namespace

void serve_elementwise(Provider& provider) { provider.add(take_map); }

}  // namespace zdnn::gpu
