#include "base/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/team.hpp"

namespace zdnn {
namespace {

// Either side may be waiting for a lock that the other holds, as a log callback does for Python's.
constexpr std::chrono::seconds kPatience{10};

std::atomic<int> threads_in_calls{0}, threads_forking{0};
int generation = 0;
// A log callback or another fork handler may call the library again.
thread_local int depth = 0;
thread_local bool is_forking = false;

// False if patience ran out.
template <class Condition>
bool wait_until(const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

bool try_to_enter() {
  ++threads_in_calls;
  if (threads_forking == 0 || is_forking) return true;
  --threads_in_calls;
  return false;
}

void before_fork() {
  is_forking = true;
  ++threads_forking;
  wait_until([] { return threads_in_calls == (depth > 0); });
  end_team();
}

void in_parent() {
  is_forking = false;
  --threads_forking;
}

void in_child() {
  is_forking = false;
  threads_forking = 0;
  threads_in_calls = depth > 0;
  ++generation;
  abandon_team();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

ForkGuard::ForkGuard() {
  if (depth == 0 && !try_to_enter() && !wait_until(try_to_enter)) ++threads_in_calls;
  ++depth;
}

ForkGuard::~ForkGuard() {
  if (--depth == 0) --threads_in_calls;
}

int fork_generation() { return generation; }

}  // namespace zdnn
