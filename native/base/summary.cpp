#include "base/summary.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace zdnn::summary {

using Counter = std::atomic<uint64_t>;
static_assert(Counter::is_always_lock_free, "several processes share the counters");

// zdnn/cli/_summary.py reads this layout.
struct Row {
  Counter key;  // The hash of the text; 0 while the row is free.
  Counter count;
  Counter nanoseconds;
  char text[488];
};

namespace {

constexpr uint64_t kFormat = 1;
constexpr size_t kRows = 512;

struct File {
  Counter format;
  Counter downloaded_bytes;
  Counter uploaded_bytes;
  Counter unlisted_failures;
  Row calls[kRows];
  Row failures[kRows];
};

// The launcher creates the file. A process that outlives the launch finds none, and counts nothing.
File* map_file() {
  const char* path = std::getenv("ZDNN_SUMMARY_FILE");
  const int descriptor = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (descriptor < 0) return nullptr;
  const off_t size = lseek(descriptor, 0, SEEK_END);
  const bool is_ours = size == 0 || size == sizeof(File);
  void* address = is_ours && posix_fallocate(descriptor, 0, sizeof(File)) == 0
                      ? mmap(nullptr, sizeof(File), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                      : MAP_FAILED;
  close(descriptor);
  if (address == MAP_FAILED) return nullptr;
  auto* mapped = static_cast<File*>(address);
  mapped->format = kFormat;
  return mapped;
}

// Mapped on loading, so that the summary can tell a program that loaded zdnn from one that did not.
File* const file = map_file();

// Finds or claims the row of a text, by linear probing. NULL if the table is full.
Row* row_of(Row (&table)[kRows], const char* text) {
  uint64_t key = 0xcbf29ce484222325;  // FNV-1a
  for (const char* letter = text; *letter; ++letter) key = (key ^ uint8_t(*letter)) * 0x100000001b3;
  key |= uint64_t{1} << 63;
  for (size_t step = 0; step < kRows; ++step) {
    Row& row = table[(key + step) % kRows];
    uint64_t found = 0;
    if (row.key.compare_exchange_strong(found, key)) {
      std::snprintf(row.text, sizeof row.text, "%s", text);
      return &row;
    }
    if (found == key) return &row;
  }
  return nullptr;
}

uint64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

}  // namespace

CountedCall::CountedCall(const char* function) {
  if (!file || !(row_ = row_of(file->calls, function))) return;
  ++row_->count;
  start_ = now();
}

CountedCall::~CountedCall() {
  if (row_) row_->nanoseconds += now() - start_;
}

void count_failure(const char* function, const char* status, const char* reason) {
  if (!file) return;
  char text[sizeof(Row::text)];
  std::snprintf(text, sizeof text, "%s: %s: %s", function, status, reason);
  Row* row = row_of(file->failures, text);
  ++(row ? row->count : file->unlisted_failures);
}

void count_staging(int64_t downloaded_bytes, int64_t uploaded_bytes) {
  if (!file) return;
  file->downloaded_bytes += downloaded_bytes;
  file->uploaded_bytes += uploaded_bytes;
}

}  // namespace zdnn::summary
