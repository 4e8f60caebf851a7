#include "base/cpu.hpp"

#include <algorithm>
#include <exception>
#include <mutex>

#include "base/platform/openmp.hpp"
#include "base/settings.hpp"
#include "base/team.hpp"

namespace zdnn {
namespace {

Isa detected_isa() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
}

Isa allowed_isa() {
  constexpr Isa kChoices[] = {Isa::avx512, Isa::avx2, Isa::baseline};
  return kChoices[Tuning().isas_forbidden];
}

}  // namespace

Isa cpu_isa() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return Isa::avx2;  // See base/simd/only_avx2.hpp.
#endif
  static const Isa isa = std::min(detected_isa(), allowed_isa());
  return isa;
}

const char* to_text(Isa isa) {
  return isa == Isa::avx512 ? "avx512" : isa == Isa::avx2 ? "avx2" : "baseline";
}

void parallel_for(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t, int)> body) {
  if (count <= 0) return;
  const int64_t ranges = count < 2 * grain ? 1 : std::min<int64_t>(thread_count(), count / grain);
  if (ranges == 1) return body(0, count, 0);

  std::exception_ptr failure;
  std::mutex failure_mutex;
  on_each_thread([&] {
    for (int64_t range = omp_get_thread_num(); range < ranges; range += omp_get_num_threads()) {
      try {
        body(count * range / ranges, count * (range + 1) / ranges, static_cast<int>(range));
      } catch (...) {
        const std::lock_guard lock(failure_mutex);
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace zdnn
