// A device that oneDNN computes on. Engines live as long as the process, and plans belong to one.
#pragma once

#include "base/data_type.hpp"
#include "runtime/onednn.hpp"

namespace zdnn {

struct Engine {
  const Onednn& dnnl;
  dnnl_engine_t raw;
  std::string name;
  bool is_host;         // Host kernels work on its memory without staging.
  bool has_exact_int8;  // Without VNNI, oneDNN's int8 kernels drop a bit of the weights.

  // Whether primitives of this floating-point type are fast here. Others are widened to f32, and f64 falls to
  // host kernels.
  bool computes(DataType type) const { return type == DataType::f32; }
};

// The engine that a new handle gets, and that a backend plan is first compiled for.
const Engine& default_engine();

}  // namespace zdnn
