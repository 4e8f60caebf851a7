// The counters behind `zdnn run --summary`. They live in the file that ZDNN_SUMMARY_FILE names, which every
// process of the launch maps, so they survive crashes, _exit and forks.
#pragma once

#include <cstdint>

namespace zdnn::summary {

// Counts a call of `function`, and the time until it is destroyed. Next to free without a summary.
class CountedCall {
 public:
  explicit CountedCall(const char* function);
  ~CountedCall();
  CountedCall(const CountedCall&) = delete;
  CountedCall& operator=(const CountedCall&) = delete;

 private:
  struct Row* row_ = nullptr;
  uint64_t start_ = 0;
};

void count_failure(const char* function, const char* status, const char* reason);
void count_staging(int64_t downloaded_bytes, int64_t uploaded_bytes);

}  // namespace zdnn::summary
