// A compiled operation: steps over numbered buffers. It is immutable, so threads may share it.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/object.hpp"
#include "plan/engine.hpp"
#include "plan/kernel.hpp"
#include "plan/site.hpp"

namespace zdnn {

// Of every temporary.
inline constexpr int64_t kScratchAlignment = 128;

struct Buffer {
  enum class Kind { external, by_value, temporary };

  Kind kind;
  int slot = -1;          // Which of the call's pointers; none for a temporary.
  int64_t bytes = 0;      // From the start on; 0 if no step uses the buffer.
  bool download = false;  // Its old contents are read, or lie in gaps between the elements written.
  bool written = false;
  int64_t arena_offset = 0;  // Of a temporary.
  int64_t lead = 0;          // How far the start lies before that pointer, as negative strides have it.

  bool is_callers_data() const { return kind == Kind::external && bytes > 0; }
};

// What a queue's step needs of an operand: its first element's address, divided by `bytes`, leaves
// `remainder`.
struct Alignment {
  int64_t bytes = 1;  // A power of two, up to kScratchAlignment.
  int64_t remainder = 0;
};

// The part of a buffer that a step uses.
struct Operand {
  int buffer;
  int64_t offset;      // Of the first element.
  int64_t begin, end;  // Of all bytes used.
  bool read, written;
  bool dense;  // There are no gaps between begin and end.
  Alignment alignment;
};

struct Step {
  enum class Place {
    host,  // The work is done when it returns, and its pointers are host memory.
    queue  // The work is enqueued on the engine's queue.
  };

  std::string name;
  Place place;
  StepWork work;
  int64_t winograd_tile = 0;  // The width of the transformed tiles, if the step uses Winograd's method.
  std::vector<Operand> operands = {};
};

// `input` is still needed when `output` is first written, so if the caller's two overlap, the input is
// copied.
struct Hazard {
  int input, output;
  bool safe_in_place;  // No copy is needed when they are the very same address.
};

// Consecutive host steps in a device's plan, which are staged together.
struct Excursion {
  struct Span {
    int buffer;
    int64_t begin, end;
    bool download, upload;
  };

  size_t first_step, end_step;
  std::vector<Span> spans;  // One for each buffer in device memory that they use.
};

// One of a call's pointers, in the slot that the lowering expects.
struct Pointer {
  Pointer(const void* address = nullptr) : address(const_cast<void*>(address)) {}
  template <class T>
  Pointer(const Optional<T>& argument)
      : address(const_cast<std::remove_const_t<T>*>(argument.pointer)), name(argument.name) {}

  void* address;
  const char* name = "a data pointer";
};

class Plan {
 public:
  Plan(const Engine& engine, std::vector<Buffer> buffers, std::vector<Step> steps,
       std::vector<Hazard> hazards, int64_t scratch_bytes);
  ~Plan();

  // Stages what the engine cannot reach, then runs the steps.
  void run(const Site& site, const Pointer* pointers, int count) const;

  // This plan for a run in which the caller's buffer in slots[i] has only bytes[i].
  std::unique_ptr<Plan> cut_to(const std::vector<int>& slots, const std::vector<int64_t>& bytes) const;

  const Engine& engine() const { return engine_; }
  const std::vector<Step>& steps() const { return steps_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }
  // What to ask the caller for. A plan also runs without it.
  int64_t workspace_bytes() const;

 private:
  struct RunState;
  class Executor;

  const Engine& engine_;
  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  std::vector<Hazard> hazards_;
  std::vector<Excursion> excursions_;
  // For each buffer and step; empty unless the tensors are large and every step is on the host.
  std::vector<std::vector<Progress>> progress_;
  int64_t scratch_bytes_;
  bool uses_queue_ = false;
  const Step* first_host_step_ = nullptr;
  mutable std::atomic<RunState*> idle_state_{nullptr};
};

}  // namespace zdnn
