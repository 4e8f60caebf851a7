// The CUDA engine of a device, which all its contexts share.
#pragma once

#include "base/settings.hpp"
#include "engines/cuda/context.hpp"

namespace zdnn {

struct CudaSettings {
  enum Profile { automatic, nvidia, zluda };

  Profile profile = static_cast<Profile>(setting_choice("ZDNN_CUDA_PROFILE", {"auto", "nvidia", "zluda"}));
  bool may_use_cublas = setting_switch("ZDNN_CUBLAS", true);
};

// Whether it is a CUDA engine whose driver can add nodes to a graph.
bool can_edit_graphs(const Engine& engine);

// The context has no obstacle.
const Engine& cuda_engine(const CudaContext& context, const CudaSettings& settings);

}  // namespace zdnn
