#include "base/team.hpp"

#include <dlfcn.h>
#include <omp.h>
#include <xmmintrin.h>

#include <algorithm>
#include <array>

#include "base/cpu.hpp"
#include "base/float_mode.hpp"
#include "base/thread_trial.hpp"

// ThreadSanitizer does not see libgomp's barriers.
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_acquire(address) static_cast<void>(address)
#define __tsan_release(address) static_cast<void>(address)
#endif

namespace zdnn {
namespace {

thread_local int started_threads = 1;
thread_local TeamScope* current_scope = nullptr;

struct Runtime {
  explicit Runtime(const char* path) {
    void* library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library) {
      pause = reinterpret_cast<decltype(pause)>(dlsym(library, "omp_pause_resource_all"));
      set_threads = reinterpret_cast<decltype(set_threads)>(dlsym(library, "omp_set_num_threads"));
    }
    dlerror();
  }

  int (*pause)(int kind) = nullptr;  // Since GCC 9.
  void (*set_threads)(int) = nullptr;
};

const char* path_of_our_runtime() {
  Dl_info info;
  return dladdr(reinterpret_cast<void*>(&omp_get_max_threads), &info) ? info.dli_fname : nullptr;
}

// The host may have put another runtime in front of libgomp, while oneDNN still binds to libgomp itself.
const std::array<Runtime, 2> kRuntimes = {Runtime(path_of_our_runtime()), Runtime("libgomp.so.1")};

// A parallel region, with each thread in the floating-point mode that it has.
[[gnu::no_sanitize_thread]] void run_team(FunctionRef<void()> work) {
  char fork, join;
  __tsan_release(&fork);
  // Always the whole team: libgomp ends and restarts threads when the team's size changes.
#pragma omp parallel
  {
    __tsan_acquire(&fork);
    work();
    __tsan_release(&join);
  }
  __tsan_acquire(&join);
}

}  // namespace

void on_each_thread(FunctionRef<void()> work) {
  run_team([work] {
    const DefaultFloatMode mode;
    work();
  });
}

TeamScope::TeamScope()
    : threads_(thread_count()),
      hosts_threads_(omp_get_max_threads()),
      was_dynamic_(omp_get_dynamic()),
      outer_(current_scope) {
  const bool must_start = threads_ > started_threads;
  if (must_start) require_threads_can_start(threads_ - started_threads);
  if (was_dynamic_) omp_set_dynamic(0);
  if (threads_ != hosts_threads_) omp_set_num_threads(threads_);
  current_scope = this;
  if (threads_ == 1) return;
  started_threads = threads_;  // libgomp ends the threads that a smaller team leaves over.
  // Workers inherit the mode of the thread that starts them, and the host expects them to have its own.
  const unsigned callers_mode = DefaultFloatMode::callers();
  if (!must_start && callers_mode == DefaultFloatMode::kDefault) return;
  _mm_setcsr(callers_mode);
  run_team([] {});
  _mm_setcsr(DefaultFloatMode::kDefault);
}

TeamScope::~TeamScope() {
  if (!std::all_of(workers_modes_.begin(), workers_modes_.end(), DefaultFloatMode::is_default)) {
    run_team([this] { _mm_setcsr(workers_modes_[omp_get_thread_num()]); });
  }
  current_scope = outer_;
  if (threads_ != hosts_threads_) omp_set_num_threads(hosts_threads_);
  if (was_dynamic_) omp_set_dynamic(1);
}

void TeamScope::prepare_for_library_regions() {
  TeamScope* const scope = current_scope;
  if (!scope || scope->threads_ == 1 || !scope->workers_modes_.empty()) return;
  scope->workers_modes_.resize(scope->threads_, DefaultFloatMode::kDefault);
  run_team([scope] {
    const unsigned mode = _mm_getcsr();
    if (DefaultFloatMode::is_default(mode)) return;
    scope->workers_modes_[omp_get_thread_num()] = mode;
    _mm_setcsr(DefaultFloatMode::kDefault);
  });
}

void end_team() {
  constexpr int kSoft = 1;
  for (const Runtime& runtime : kRuntimes) {
    if (runtime.pause) runtime.pause(kSoft);
  }
  if (kRuntimes[0].pause && kRuntimes[1].pause) started_threads = 1;
}

void abandon_team() {
  for (const Runtime& runtime : kRuntimes) {
    if (started_threads > 1 && !runtime.pause && runtime.set_threads) runtime.set_threads(1);
  }
}

}  // namespace zdnn
