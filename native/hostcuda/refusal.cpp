#include "hostcuda/refusal.hpp"

#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "base/summary.hpp"

namespace zdnn::hostcuda {

void explain_refusal(const char* action, const char* subject, const char* limit) {
  const std::string deed = std::string(action) + " " + subject;
  summary::count_dropped(deed);

  static std::mutex mutex;
  // Never destroyed, because programs call CUDA from their own exit handlers.
  static auto& explained = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (explained.insert(deed + limit).second) {
    std::fprintf(stderr, "zdnn: the program %s, but --host-cuda %s.\n", deed.c_str(), limit);
  }
}

}  // namespace zdnn::hostcuda
