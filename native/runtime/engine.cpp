#include "runtime/engine.hpp"

#include <cstdlib>

#include "base/cpu.hpp"
#include "base/log.hpp"

namespace zdnn {
namespace {

std::string cpu_library_path() {
  const char* chosen = std::getenv("ZDNN_ONEDNN_LIBRARY");
  if (chosen && *chosen) return chosen;
#ifdef ZDNN_SYSTEM_ONEDNN
  return ZDNN_SYSTEM_ONEDNN;
#else
  return library_folder() + "onednn/libdnnl.so.3";
#endif
}

bool has_vnni(const Onednn& dnnl) {
  const unsigned isa = dnnl.get_effective_cpu_isa();
  const auto includes = [isa](unsigned wanted) { return (isa & wanted) == wanted; };
  return includes(dnnl_cpu_isa_avx512_core_vnni) || isa == dnnl_cpu_isa_avx2_vnni;
}

const Engine& make_cpu_engine() {
  const Isa isa = cpu_isa();
  const Onednn& dnnl = load_onednn(cpu_library_path());
  // Plans own their primitives, and the plan cache bounds them. A second cache would only hold on to memory.
  dnnl.set_primitive_cache_capacity(64);
  dnnl_engine_t raw;
  check_onednn(dnnl.engine_create(&raw, dnnl_cpu, 0), "create its CPU engine");
  const dnnl_version_t& version = *dnnl.version();
  ZDNN_TRACE("engine cpu: oneDNN ", version.major, ".", version.minor, ".", version.patch, " from ",
             dnnl.path, ", ", isa, ", ", thread_count(), " threads");
  return *new Engine{dnnl, raw, "cpu", true, has_vnni(dnnl)};
}

}  // namespace

const Engine& default_engine() {
  static const Engine& cpu = make_cpu_engine();
  return cpu;
}

}  // namespace zdnn
