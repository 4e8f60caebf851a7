#include "hostcuda/refusal.hpp"

#include <cstdio>
#include <mutex>
#include <set>
#include <string>

namespace zdnn::hostcuda {

void explain_refusal(const char* action, const char* subject, const char* limit) {
  static std::mutex mutex;
  // Never destroyed, because programs call CUDA from their own exit handlers.
  static auto& explained = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (explained.insert(subject).second) {
    std::fprintf(stderr, "zdnn: the program %s %s, but --host-cuda %s.\n", action, subject, limit);
  }
}

}  // namespace zdnn::hostcuda
