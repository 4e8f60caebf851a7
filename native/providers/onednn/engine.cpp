#include "providers/onednn/engine.hpp"

#include "base/cpu.hpp"
#include "base/library_folder.hpp"
#include "base/log.hpp"
#include "base/platform/libraries.hpp"
#include "base/settings.hpp"
#include "providers/onednn/kernel_store.hpp"

namespace zdnn {
namespace {

std::string cpu_library_path() {
  if (std::string chosen = setting_path("ZDNN_ONEDNN_LIBRARY"); !chosen.empty()) return chosen;
#ifdef ZDNN_SYSTEM_ONEDNN
  return ZDNN_SYSTEM_ONEDNN;
#else
  return shipped_onednn_path();
#endif
}

bool may_use(const Onednn& dnnl, dnnl_cpu_isa_t isa) { return (dnnl.get_effective_cpu_isa() & isa) == isa; }

OnednnEngine::Bf16 bf16_instructions(const Onednn& dnnl) {
  if (may_use(dnnl, dnnl_cpu_isa_avx512_core_amx)) return OnednnEngine::Bf16::amx;
  // Intel's AVX512-BF16 is slower than f32. Naming it still gets it, so that AMD's kernels can be tested
  // there.
  const bool is_named = setting("ONEDNN_MAX_CPU_ISA") == "avx512_core_bf16";
  if (__builtin_cpu_is("intel") && !is_named) return OnednnEngine::Bf16::none;
  return may_use(dnnl, dnnl_cpu_isa_avx512_core_bf16) ? OnednnEngine::Bf16::avx512 : OnednnEngine::Bf16::none;
}

// Whether this copy of oneDNN may use the CPU's VNNI instructions.
bool has_vnni(const Onednn& dnnl) {
  return may_use(dnnl, dnnl_cpu_isa_avx512_core_vnni) ||
         dnnl.get_effective_cpu_isa() == dnnl_cpu_isa_avx2_vnni;
}

const OnednnEngine& make_host_engine() {
  const Isa isa = cpu_isa();
  const std::string path = cpu_library_path();
  const Onednn& dnnl = load_onednn(path);
  dnnl.set_primitive_cache_capacity(kPrimitiveCacheCapacity);
  dnnl_engine_t raw;
  check_onednn(dnnl.engine_create(&raw, dnnl_cpu, 0), "create its CPU engine");
  const dnnl_version_t& version = *dnnl.version();
  ZDNN_TRACE("engine cpu: oneDNN ", version.major, ".", version.minor, ".", version.patch, " from ",
             dnnl.path, ", ", isa, ", ", thread_count(), " threads");
  return *new OnednnEngine(dnnl, raw, "cpu", true, false);
}

}  // namespace

OnednnEngine::OnednnEngine(const Onednn& dnnl, dnnl_engine_t raw, std::string name, bool is_host, bool is_gpu)
    : dnnl(dnnl),
      raw(raw),
      name(std::move(name)),
      is_host(is_host),
      is_gpu(is_gpu),
      has_exact_int8(is_gpu || has_vnni(dnnl)),
      bf16(is_host ? bf16_instructions(dnnl) : Bf16::none) {}

std::string shipped_onednn_path() { return library_folder() + "onednn/" + platform::kShippedOnednnName; }

const OnednnEngine& host_onednn() {
  static const OnednnEngine& host = make_host_engine();
  return host;
}

}  // namespace zdnn
