#include "engines/cuda/engine.hpp"

#include <algorithm>

#include <tuple>
#include "base/log.hpp"
#include "providers/composite/provider.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/cublas/library.hpp"
#include "providers/cublas/provider.hpp"
#include "providers/gpu/provider.hpp"
#include "providers/onednn/provider.hpp"

namespace zdnn {
namespace {

class CudaEngine : public gpu::KernelEngine {
 public:
  using KernelEngine::KernelEngine;

  bool takes_workspace() const override { return true; }

  bool can_edit_graphs = false;
};

// ZLUDA's compute capability is a setting of the user's, so only the name tells.
bool is_zluda(const CudaContext& context) { return context.device_name.find("[ZLUDA]") != std::string::npos; }

gpu::Profile profile_for(const CudaContext& context, bool for_zluda) {
  constexpr int kRdnaSharedBytes = 64 << 10;
  if (!for_zluda) return {"nvidia", context.shared_bytes, context.multiprocessors, true, true};
  return {"zluda", std::min(context.shared_bytes, kRdnaSharedBytes), context.multiprocessors, false, false};
}

const Engine* make_engine(const CudaContext& context, bool for_zluda, bool with_cublas) {
  const gpu::Profile profile = profile_for(context, for_zluda);
  std::vector<const Provider*> providers{&gpu::provider(), &composite::provider(), &cpu::provider(),
                                         &onednn::host_provider()};
  if (with_cublas) providers.insert(providers.begin(), &cublas::provider());
  const std::string details =
      cat({context.device_name, ", profile ", profile.name, with_cublas ? ", with cuBLAS" : ""});
  ZDNN_TRACE("engine cuda: ", details);
  auto* engine = new CudaEngine("cuda (" + details + ")", providers, profile);
  engine->can_edit_graphs = context.driver.graphs.are_bound && !is_zluda(context);
  return engine;
}

}  // namespace

bool can_edit_graphs(const Engine& engine) {
  const auto* cuda = dynamic_cast<const CudaEngine*>(&engine);
  return cuda && cuda->can_edit_graphs;
}

const Engine& cuda_engine(const CudaContext& context, const CudaSettings& settings) {
  // Never destroyed, because exit handlers may still call cuDNN.
  static auto& mutex = *new std::mutex;
  static auto& engines = *new std::map<std::tuple<int, bool, bool>, const Engine*>;
  const bool for_zluda = settings.profile == CudaSettings::automatic
                             ? is_zluda(context)
                             : settings.profile == CudaSettings::zluda;
  const bool with_cublas = settings.may_use_cublas && cublas::find_library();
  const std::lock_guard lock(mutex);
  const Engine*& engine = engines[{context.device, for_zluda, with_cublas}];
  if (!engine) engine = make_engine(context, for_zluda, with_cublas);
  return *engine;
}

}  // namespace zdnn
