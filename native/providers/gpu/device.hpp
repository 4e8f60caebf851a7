// What the device kernels' lowerings need of an engine that runs them.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <unordered_set>

#include "plan/engine.hpp"
#include "plan/queue.hpp"

namespace zdnn::gpu {

enum class Language { ptx, opencl_c };

// What differs between devices. A lowering's choices depend on nothing else, so results repeat.
struct Profile {
  const char* name;
  int64_t shared_bytes;  // The most that one block may have.
  int multiprocessors;
  bool copies_asynchronously;  // Whether cp.async overlaps arithmetic. ZLUDA makes it a load and a store.
  bool has_fast_bf16_mma;      // If not, plain fma is faster. f16 mma is worth using wherever it exists.
  Language language = Language::ptx;
  bool has_f64 = true;
  int shuffle_lanes = 32;      // The dialect's kShuffleLanes.
  int thread_registers = 255;  // Of 32 bits.
  int64_t parameter_bytes = 4096;

  // Whether the kernels on kernel/matrix_units.h exist.
  bool has_matrix_units() const { return language == Language::ptx; }
};

// One module of PTX or program of OpenCL C, which holds one kernel. There is one object for each, and it
// lives as long as the process.
class Kernel {
 public:
  // One that a kernels.cmake lists. Its text is read when it is first launched.
  static const Kernel& shipped(const std::string& name);
  // One that was printed at run time. Equal texts share a module, so keep shapes out of the text.
  static const Kernel& printed(const std::string& name, std::string text);
  // A build without clang has no PTX.
  static bool are_shipped();

  const std::string& name() const { return name_; }
  // Counts the kernels from 0, so that an engine can keep what it has loaded in an array.
  size_t number() const { return number_; }
  // A printed kernel has only the language that it was printed in.
  std::string text(Language language) const;

 private:
  Kernel(std::string name, size_t number, std::string printed_text)
      : name_(std::move(name)), number_(number), printed_text_(std::move(printed_text)) {}
  static const Kernel& registered(const std::string& name, std::string printed_text);

  std::string name_;
  size_t number_;
  std::string printed_text_;
};

struct Launch {
  static constexpr int64_t kMostBlocks[3] = {INT32_MAX, 65535, 65535};

  const Kernel& kernel;
  std::array<int64_t, 3> blocks;  // Along x, y and z; each at least 1.
  int threads;                    // Of a block, all along x.
  int shared_bytes = 0;           // For LAUNCH_SHARED.
};

// The values of a kernel's parameters.
struct Values {
  static constexpr int kPointer = 0;

  const void* const* addresses;
  const int* sizes;  // In bytes, or kPointer for a pointer to the device's memory.
  size_t count;
};

class KernelQueue : public Queue {
 public:
  virtual void launch(const Launch& launch, const Values& values) = 0;

  // Whether this is not among the addresses that were lately asked about. It lets a step check a long-lived
  // buffer once, and not wait in every call.
  bool is_new_buffer(const void* address) {
    constexpr size_t kMostRemembered = 1024;
    if (known_buffers_.size() > kMostRemembered) known_buffers_.clear();
    return known_buffers_.insert(address).second;
  }

 protected:
  void forget_buffers() { known_buffers_.clear(); }

 private:
  std::unordered_set<const void*> known_buffers_;
};

// Its plans run on a KernelQueue.
class KernelEngine : public Engine {
 public:
  KernelEngine(std::string description, std::vector<const Provider*> providers, const Profile& profile)
      : Engine(std::move(description), std::move(providers)), profile(profile) {}

  // Why the device cannot run the kernel; empty if it can. Asked once a plan is complete, so it may be slow.
  virtual std::string obstacle_to_kernel(const Kernel&, int /*shared_bytes*/) const { return ""; }

  const Profile profile;
};

}  // namespace zdnn::gpu
