#include "plan/memory_layout.hpp"

#include <algorithm>
#include <tuple>

#include "base/layout.hpp"

namespace zdnn {

void mark_downloads(const std::vector<Step>& steps, std::vector<Buffer>& buffers) {
  std::vector<int64_t> defined(buffers.size());  // Bytes from the start that steps have written so far.
  for (const Step& step : steps) {
    for (const Operand& operand : step.operands) {
      if (operand.read && operand.end > defined[operand.buffer]) buffers[operand.buffer].download = true;
    }
    for (const Operand& operand : step.operands) {
      int64_t& end = defined[operand.buffer];
      if (operand.written && operand.dense && operand.begin <= end) end = std::max(end, operand.end);
    }
  }
  for (size_t i = 0; i < buffers.size(); ++i) buffers[i].download |= defined[i] < buffers[i].bytes;
}

int64_t place_temporaries(const std::vector<Step>& steps, std::vector<Buffer>& buffers) {
  constexpr int64_t kAlignment = 128;
  std::vector<size_t> last_use(buffers.size());
  for (size_t s = 0; s < steps.size(); ++s) {
    for (const Operand& operand : steps[s].operands) last_use[operand.buffer] = s;
  }
  std::vector<int> alive;  // By offset.
  int64_t size = 0;
  for (size_t s = 0; s < steps.size(); ++s) {
    alive.erase(std::remove_if(alive.begin(), alive.end(), [&](int buffer) { return last_use[buffer] < s; }),
                alive.end());
    for (const Operand& operand : steps[s].operands) {
      Buffer& buffer = buffers[operand.buffer];
      if (buffer.kind != Buffer::Kind::temporary || std::count(alive.begin(), alive.end(), operand.buffer))
        continue;
      auto next = alive.begin();  // The first gap that is large enough ends here.
      for (; next != alive.end() && buffer.arena_offset + buffer.bytes > buffers[*next].arena_offset;
           ++next) {
        buffer.arena_offset = round_up(buffers[*next].arena_offset + buffers[*next].bytes, kAlignment);
      }
      alive.insert(next, operand.buffer);
      size = std::max(size, round_up(buffer.arena_offset + buffer.bytes, kAlignment));
    }
  }
  return size;
}

std::vector<Hazard> distinct_hazards(std::vector<Hazard> hazards, const std::vector<Buffer>& buffers) {
  std::sort(hazards.begin(), hazards.end(), [](const Hazard& a, const Hazard& b) {
    return std::tie(a.input, a.output, a.safe_in_place) < std::tie(b.input, b.output, b.safe_in_place);
  });
  std::vector<Hazard> distinct;
  for (const Hazard& hazard : hazards) {
    const bool repeated =
        !distinct.empty() && distinct.back().input == hazard.input && distinct.back().output == hazard.output;
    if (!repeated && !buffers[hazard.input].written) distinct.push_back(hazard);
  }
  return distinct;
}

}  // namespace zdnn
