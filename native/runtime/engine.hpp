// A device that oneDNN computes on. Engines live as long as the process, and plans belong to one.
#pragma once

#include "base/data_type.hpp"
#include "runtime/onednn.hpp"

namespace zdnn {

class PrimitiveSet;

struct Engine {
  const Onednn& dnnl;
  dnnl_engine_t raw;
  std::string name;
  bool is_host;                        // Host kernels work on its memory without staging.
  bool has_exact_int8;                 // Without VNNI, oneDNN's int8 kernels drop a bit of the weights.
  bool is_gpu = false;                 // A device engine that is no GPU runs oneDNN's CPU kernels.
  PrimitiveSet* primitives = nullptr;  // Of a device engine.
  // The instructions that the CPU engine uses for bf16 products.
  enum class Bf16 { none, avx512, amx } bf16 = Bf16::none;

  // Whether primitives of this floating-point type are fast here. Others are widened to f32, and f64 falls to
  // host kernels.
  bool computes(DataType type) const {
    return type == DataType::f32 || (is_gpu && (type == DataType::f16 || type == DataType::bf16));
  }

  // Takes ownership of one of this engine's primitives.
  std::shared_ptr<dnnl_primitive> adopt(dnnl_primitive_t primitive) const;
};

const Engine& cpu_engine();

// The engine that a backend plan is first compiled for, when there is no handle to ask.
const Engine& default_engine();

// Whether this copy of oneDNN may use the CPU's VNNI instructions.
bool has_vnni(const Onednn& dnnl);

}  // namespace zdnn
