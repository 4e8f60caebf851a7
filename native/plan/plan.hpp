// A compiled operation: steps over numbered buffers. It is immutable, so threads may share it.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "base/object.hpp"
#include "kernels/kernel.hpp"
#include "runtime/engine.hpp"

namespace zdnn {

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

// The part of a buffer that a step uses.
struct Operand {
  int buffer;
  int64_t offset;      // Of the first element.
  int64_t begin, end;  // Of all bytes used.
  bool read, written;
  bool dense;  // There are no gaps between begin and end.
};

// A host kernel, a oneDNN primitive or, on a device, one of the queue's own commands.
struct Step {
  enum class Command {
    none,
    copy,  // Operand 0 to operand 1.
    pass,  // The same from a by-value buffer, whose bytes are taken at once.
    fill   // Operand 0 with the pattern.
  };

  std::string name;
  std::vector<Operand> operands;
  HostKernel kernel;
  std::shared_ptr<dnnl_primitive> primitive;
  std::vector<int> arguments;                   // DNNL_ARG_* of each operand.
  std::vector<const_dnnl_memory_desc_t> descs;  // Owned by the primitive.
  Command command = Command::none;
  uint64_t pattern = 0;
  int64_t pattern_bytes = 0;
};

// `input` is still needed when `output` is first written, so if the caller's two overlap, the input is
// copied.
struct Hazard {
  int input, output;
  bool safe_in_place;  // No copy is needed when they are the very same address.
};

// How far through one buffer a plan has come when a step begins. Staging copies the rest meanwhile.
struct Progress {
  int64_t needed;    // No step so far, this one included, uses bytes past these.
  int64_t finished;  // Neither this step nor a later one writes these.
};

// Consecutive host kernels in a device's plan, which are staged together.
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
  void run(Handle& handle, const Pointer* pointers, int count) const;

  // This plan for a run in which the caller's buffer in slots[i] has only bytes[i].
  std::unique_ptr<Plan> cut_to(const std::vector<int>& slots, const std::vector<int64_t>& bytes) const;

  const Engine& engine() const { return engine_; }
  const std::vector<Step>& steps() const { return steps_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  struct Bindings;
  class DeviceRun;

  std::unique_ptr<Bindings> make_bindings() const;
  void run_staged(Handle& handle, Bindings& bindings) const;
  void run_steps(Handle& handle, Bindings& bindings, FunctionRef<void(size_t step)> before_step) const;
  void run_on_device(Handle& handle, Bindings& bindings) const;
  // Gives the temporaries their addresses, and moves the inputs that an output would overwrite.
  void place_scratch(std::vector<char*>& addresses, FunctionRef<char*(int64_t bytes)> reserve,
                     FunctionRef<void(void* to, const void* from, int64_t bytes)> copy) const;

  const Engine& engine_;
  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  std::vector<Hazard> hazards_;
  std::vector<Excursion> excursions_;
  std::vector<std::vector<Progress>>
      progress_;  // For each step and transfer; empty unless the tensors are large.
  int64_t scratch_bytes_;
  mutable std::atomic<Bindings*> idle_bindings_{nullptr};
};

}  // namespace zdnn
