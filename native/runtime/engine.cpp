#include "runtime/engine.hpp"

#include "base/cpu.hpp"
#include "base/log.hpp"
#include "base/settings.hpp"
#include "runtime/binding.hpp"
#include "runtime/device.hpp"
#include "runtime/device_choice.hpp"
#include "runtime/primitive_set.hpp"

namespace zdnn {
namespace {

std::string cpu_library_path() {
  if (std::string chosen = setting_path("ZDNN_ONEDNN_LIBRARY"); !chosen.empty()) return chosen;
#ifdef ZDNN_SYSTEM_ONEDNN
  return ZDNN_SYSTEM_ONEDNN;
#else
  return library_folder() + "onednn/libdnnl.so.3";
#endif
}

bool may_use(const Onednn& dnnl, dnnl_cpu_isa_t isa) { return (dnnl.get_effective_cpu_isa() & isa) == isa; }

Engine::Bf16 bf16_instructions(const Onednn& dnnl) {
  if (may_use(dnnl, dnnl_cpu_isa_avx512_core_amx)) return Engine::Bf16::amx;
  if (__builtin_cpu_is("intel")) return Engine::Bf16::none;  // Its AVX512-BF16 is slower than f32.
  return may_use(dnnl, dnnl_cpu_isa_avx512_core_bf16) ? Engine::Bf16::avx512 : Engine::Bf16::none;
}

const Engine& make_cpu_engine() {
  const Isa isa = cpu_isa();
  const std::string path = cpu_library_path();
  const Onednn& dnnl = load_onednn(path);
  // Plans own their primitives, and the plan cache bounds them. A second cache would only hold on to memory.
  dnnl.set_primitive_cache_capacity(64);
  dnnl_engine_t raw;
  check_onednn(dnnl.engine_create(&raw, dnnl_cpu, 0), "create its CPU engine");
  const dnnl_version_t& version = *dnnl.version();
  ZDNN_TRACE("engine cpu: oneDNN ", version.major, ".", version.minor, ".", version.patch, " from ",
             dnnl.path, ", ", isa, ", ", thread_count(), " threads");
  return *new Engine{dnnl, raw, "cpu", true, has_vnni(dnnl), false, nullptr, bf16_instructions(dnnl)};
}

}  // namespace

bool has_vnni(const Onednn& dnnl) {
  return may_use(dnnl, dnnl_cpu_isa_avx512_core_vnni) ||
         dnnl.get_effective_cpu_isa() == dnnl_cpu_isa_avx2_vnni;
}

std::shared_ptr<dnnl_primitive> Engine::adopt(dnnl_primitive_t primitive) const {
  if (primitives) return primitives->adopt(dnnl, primitive);
  return {primitive, dnnl.primitive_destroy};
}

const Engine& cpu_engine() {
  static const Engine& cpu = make_cpu_engine();
  return cpu;
}

const Engine& default_engine() {
  const std::optional<DeviceChoice> choice = choose_device();
  if (!choice) return cpu_engine();
  const Engine* bound = latest_bound_engine();
  return bound ? *bound : Device::own(choice->kind, choice->index)->engine();
}

}  // namespace zdnn
