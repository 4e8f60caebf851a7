// The calling thread's OpenMP team, which zdnn borrows from the host program.
#pragma once

#include <vector>

#include "base/function_ref.hpp"

namespace zdnn {

// While it lives, a parallel region gets exactly thread_count() threads.
// oneDNN divides some work when it creates a primitive, and skips the shares of threads that never come.
// The host's settings come back afterwards.
class TeamScope {
 public:
  TeamScope();
  ~TeamScope();
  TeamScope(const TeamScope&) = delete;
  TeamScope& operator=(const TeamScope&) = delete;

  // Call it before a library starts parallel regions of its own. The workers may have any floating-point
  // mode, whatever the calling thread's is. This gives them the default one until the thread's current scope
  // ends.
  static void prepare_for_library_regions();

 private:
  const int threads_, hosts_threads_;
  const bool was_dynamic_;
  TeamScope* const outer_;
  std::vector<unsigned> workers_modes_;
};

// A parallel region, in the default floating-point mode. `work` must not throw.
void on_each_thread(FunctionRef<void()> work);

// Whether a TeamScope has started workers for this thread.
bool has_workers();
// Call it when they have ended, so that the next TeamScope starts new ones.
void forget_workers();

}  // namespace zdnn
