#include "base/team.hpp"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <xmmintrin.h>

#include <algorithm>
#include <array>

#include "base/cpu.hpp"
#include "base/float_mode.hpp"
#include "base/headroom.hpp"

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

// libgomp ends the process when it cannot start a thread.
void require_room_for_threads(int count) {
  pthread_attr_t attributes;
  size_t stack_bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  pthread_attr_destroy(&attributes);
  require_headroom(count * (stack_bytes + (1 << 20)), "start its threads");
}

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

}  // namespace

[[gnu::no_sanitize_thread]] void on_each_thread(FunctionRef<void()> work) {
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

TeamScope::TeamScope()
    : threads_(thread_count()), hosts_threads_(omp_get_max_threads()), was_dynamic_(omp_get_dynamic()) {
  const bool must_start = threads_ > started_threads;
  if (must_start) require_room_for_threads(threads_ - started_threads);
  // Workers inherit the mode of the thread that starts them, so an unusual one is probably theirs too.
  const unsigned callers_mode = DefaultFloatMode::callers();
  if (threads_ > 1 && callers_mode != DefaultFloatMode::kDefault) workers_modes_.resize(threads_);
  if (was_dynamic_) omp_set_dynamic(0);
  if (threads_ != hosts_threads_) omp_set_num_threads(threads_);
  if (!must_start && workers_modes_.empty()) return;
  started_threads = std::max(started_threads, threads_);
  _mm_setcsr(callers_mode);
  on_each_thread([this] {
    if (workers_modes_.empty()) return;
    workers_modes_[omp_get_thread_num()] = _mm_getcsr();
    _mm_setcsr(DefaultFloatMode::kDefault);
  });
}

TeamScope::~TeamScope() {
  if (!workers_modes_.empty()) {
    on_each_thread([this] {
      if (const int worker = omp_get_thread_num()) _mm_setcsr(workers_modes_[worker]);
    });
  }
  if (threads_ != hosts_threads_) omp_set_num_threads(hosts_threads_);
  if (was_dynamic_) omp_set_dynamic(1);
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
