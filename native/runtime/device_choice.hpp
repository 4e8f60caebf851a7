// ZDNN_DEVICE: auto, cpu, gpu, gpu:N or sycl-cpu.
#pragma once

#include <optional>

#include "runtime/sycl/module.h"

namespace zdnn {

struct DeviceChoice {
  ZdnnSyclKind kind;
  int index;
};

// Nothing for the CPU engine. The variable is read each time, so that handles can be on different GPUs. A
// device that was asked for and cannot be had fails, naming what is missing.
std::optional<DeviceChoice> choose_device();

}  // namespace zdnn
