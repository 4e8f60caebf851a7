// What the device kernels' lowerings need of an engine that runs them.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <unordered_set>

#include "plan/engine.hpp"
#include "plan/queue.hpp"

namespace zdnn::gpu {

// What differs between devices. A lowering's choices depend on nothing else, so results repeat.
struct Profile {
  const char* name;
  int64_t shared_bytes;  // The most that one block may have.
  int multiprocessors;
  bool copies_asynchronously;  // Whether cp.async overlaps arithmetic. ZLUDA makes it a load and a store.
  bool has_fast_bf16_mma;      // If not, plain fma is faster. f16 mma is worth using on every device.
};

// One module of PTX, which holds one kernel. There is one object for each, and it lives as long as the
// process.
class Kernel {
 public:
  // One that a kernels.cmake lists. Its text is read when it is first launched.
  static const Kernel& shipped(const std::string& name);
  // One that was printed at run time. Equal texts share a module, so keep shapes out of the text.
  static const Kernel& printed(const std::string& name, std::string text);
  static bool are_shipped();

  const std::string& name() const { return name_; }
  // Counts the kernels from 0, so that an engine can keep what it has loaded in an array.
  size_t number() const { return number_; }
  std::string text() const;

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

class KernelQueue : public Queue {
 public:
  // `arguments` points to the value of each of the kernel's parameters.
  virtual void launch(const Launch& launch, void** arguments) = 0;

  // Whether this is not among the addresses that were lately asked about. It lets a step check a long-lived
  // buffer once, and not wait in every call.
  bool is_new_buffer(const void* address) {
    constexpr size_t kMostRemembered = 1024;
    if (known_buffers_.size() > kMostRemembered) known_buffers_.clear();
    return known_buffers_.insert(address).second;
  }

 private:
  std::unordered_set<const void*> known_buffers_;
};

// Its plans run on a KernelQueue.
class KernelEngine : public Engine {
 public:
  KernelEngine(std::string description, std::vector<const Provider*> providers, const Profile& profile)
      : Engine(std::move(description), std::move(providers)), profile(profile) {}

  const Profile profile;
};

}  // namespace zdnn::gpu
