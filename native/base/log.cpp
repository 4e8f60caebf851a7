#include "base/log.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "base/settings.hpp"

namespace zdnn::log {
namespace {

// A file name may hold %i, which becomes the process id, and strftime's conversions.
std::string expanded_file_name(std::string pattern) {
  for (size_t at; (at = pattern.find("%i")) != std::string::npos;) pattern.replace(at, 2, cat({getpid()}));
  const time_t now = time(nullptr);
  tm local;
  char name[4096];
  return strftime(name, sizeof name, pattern.c_str(), localtime_r(&now, &local)) ? name : pattern;
}

FILE* open_destination() {
  const char* name = std::getenv("CUDNN_LOGDEST_DBG");
  const std::string word = setting("CUDNN_LOGDEST_DBG");
  if (word.empty()) return nullptr;
  if (word == "stdout") return stdout;
  if (word == "stderr") return stderr;
  FILE* file = std::fopen(expanded_file_name(name).c_str(), "ae");
  if (!file) std::fprintf(stderr, "zdnn: cannot write to CUDNN_LOGDEST_DBG=%s\n", name);
  return file;
}

unsigned mask_from_environment() {
  const int level = std::clamp(std::atoi(setting("CUDNN_LOGLEVEL_DBG").c_str()), 0, 3);
  unsigned mask = (2u << level) - 2;
  // cuDNN 8 has one switch for each severity.
  if (setting("CUDNN_LOGERR_DBG") == "1") mask |= 1u << CUDNN_SEV_ERROR;
  if (setting("CUDNN_LOGWARN_DBG") == "1") mask |= 1u << CUDNN_SEV_WARNING;
  if (setting("CUDNN_LOGINFO_DBG") == "1") mask |= 1u << CUDNN_SEV_INFO;
  return mask;
}

struct State {
  FILE* const destination = open_destination();
  const time_t start = time(nullptr);
  std::mutex mutex;
  Callback callback{mask_from_environment()};
  std::atomic<unsigned> active_mask{destination ? callback.mask : 0};
};

// Never destroyed: clients call cuDNN from their own exit handlers.
State& state() {
  static State& instance = *new State;
  return instance;
}

cudnnDebug_t debug_record(unsigned cudnn_version, cudnnStatus_t status) {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  cudnnDebug_t record{};
  record.cudnn_version = cudnn_version;
  record.cudnnStatus = status;
  record.time_sec = now.tv_sec;
  record.time_usec = now.tv_nsec / 1000;
  record.time_delta = now.tv_sec - state().start;
  record.pid = getpid();
  record.tid = syscall(SYS_gettid);
  return record;
}

}  // namespace

Callback callback() {
  const std::lock_guard lock(state().mutex);
  return state().callback;
}

void set_callback(const Callback& callback) {
  const std::lock_guard lock(state().mutex);
  state().callback = callback;
  state().active_mask = callback.function || state().destination ? callback.mask : 0;
}

bool enabled(cudnnSeverity_t severity) {
  return state().active_mask.load(std::memory_order_relaxed) >> severity & 1;
}

void write(cudnnSeverity_t severity, const std::string& message, cudnnStatus_t status) {
  if (!enabled(severity)) return;
  std::string line = cat({std::string(1, "FEWI"[severity]), "! zdnn: ", message});
  const Callback target = callback();
  if (target.function) {
    line.push_back('\0');  // A callback reads lines until it meets two NULs.
    const cudnnDebug_t record = debug_record(target.cudnn_version, status);
    target.function(severity, target.user_data, &record, line.c_str());
  } else if (FILE* file = state().destination) {
    std::fprintf(file, "%s\n", line.c_str());
    std::fflush(file);
  }
}

void notify(const std::string& message) {
  if (enabled(CUDNN_SEV_WARNING)) return write(CUDNN_SEV_WARNING, message);
  std::fprintf(stderr, "zdnn: %s\n", message.c_str());
}

}  // namespace zdnn::log
