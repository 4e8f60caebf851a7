#include "providers/gpu/elementwise/map.hpp"

#include "base/text.hpp"
#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {
namespace {

Answer<> take_map(PlanBuilder& builder, const Map& map) {
  if (map.outputs[0].tensor.layout.count() == 0) return Done{};
  CompiledMap compiled = compile_map(map.outputs);
  Walk walk(compiled, map.outputs);
  const std::optional<int> crossing = walk.crossing_axis();
  if (crossing) walk.swap_axes(1, *crossing);
  const MapKernel printed = (crossing ? print_tiled_map : print_linear_map)(builder, walk, compiled.program);
  const Profile& profile = profile_of(builder);
  if (printed.writer->parameter_bytes() > profile.parameter_bytes) {
    return Declined{cat({"its tensors and constants need more than a kernel's ", profile.parameter_bytes,
                         " bytes of parameters"})};
  }
  if (printed.writer->misses_f64()) return Declined{"the device has no f64"};
  if (printed.blocks > Launch::kMostBlocks[0]) return Declined{"it has too many elements for one launch"};

  const Kernel& kernel = Kernel::printed(printed.name, printed.writer->text(printed.name, kMapThreads));
  launch(builder, map.outputs[0].tail->op == Op::load ? "copy" : "elementwise",
         {kernel, {printed.blocks, 1, 1}, kMapThreads, printed.shared_bytes}, printed.writer->arguments(),
         true);
  return Done{};
}

}  // namespace

void serve_elementwise(Provider& provider) { provider.add(take_map); }

}  // namespace zdnn::gpu
