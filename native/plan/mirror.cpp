#include "plan/mirror.hpp"

#include <algorithm>

#include "base/layout.hpp"

namespace zdnn {

int64_t Mirror::place() {
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.home < b.home; });
  constexpr int64_t kAlignment = 256;
  char* home_end = nullptr;
  int64_t size = 0;
  for (Entry& entry : entries_) {
    overlapping_ |= entry.home < home_end;
    entry.offset = entry.home < home_end ? size - (home_end - entry.home) : round_up(size, kAlignment);
    size = std::max(size, entry.offset + entry.transfer->bytes);
    home_end = std::max(home_end, entry.home + entry.transfer->bytes);
  }
  return size;
}

void Mirror::fetch(char* block, Copy copy) {
  block_ = block;
  for (const Entry& entry : entries_) entry.transfer->pointer = block + entry.offset;
  fetch_more(0, copy);
}

int64_t Mirror::needed(const Entry& entry) const {
  const Transfer& transfer = *entry.transfer;
  if (!transfer.download) return 0;
  return overlapping_ ? transfer.bytes : std::min(transfer.progress.needed, transfer.bytes);
}

void Mirror::fetch_more(int64_t ahead, Copy copy) {
  for (Entry& entry : entries_) {
    const int64_t end =
        std::min(needed(entry) + std::min(ahead, entry.transfer->bytes), entry.transfer->bytes);
    if (!entry.transfer->download || end <= entry.fetched) continue;
    copy(block_ + entry.offset + entry.fetched, entry.home + entry.fetched, end - entry.fetched);
    entry.fetched = end;
  }
}

bool Mirror::lacks_needed() const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [this](const Entry& entry) { return needed(entry) > entry.arrived; });
}

void Mirror::mark_arrived() {
  for (Entry& entry : entries_) entry.arrived = entry.fetched;
}

void Mirror::send_up_to(Entry& entry, int64_t end, Copy copy) {
  if (entry.transfer->download) end = std::min(end, entry.fetched);
  if (!entry.transfer->upload || end <= entry.sent) return;
  copy(entry.home + entry.sent, block_ + entry.offset + entry.sent, end - entry.sent);
  entry.sent = end;
}

void Mirror::send_finished(Copy copy) {
  for (Entry& entry : entries_) send_up_to(entry, overlapping_ ? 0 : entry.transfer->progress.finished, copy);
}

void Mirror::send_back(Copy copy) {
  for (Entry& entry : entries_) send_up_to(entry, entry.transfer->bytes, copy);
}

}  // namespace zdnn
