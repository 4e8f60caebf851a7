// Small working memory for one thread of a kernel. Anything that grows with the tensors is a plan temporary.
#pragma once

#include <cstdint>
#include <memory>
#include <new>

namespace zdnn {

// Uninitialised, and aligned to a cache line.
template <class T>
class ThreadScratch {
 public:
  explicit ThreadScratch(int64_t count) : bytes_(new char[count * sizeof(T) + kAlignment]) {}

  T* data() const {
    return reinterpret_cast<T*>(bytes_.get() + -reinterpret_cast<uintptr_t>(bytes_.get()) % kAlignment);
  }

 private:
  static constexpr size_t kAlignment = 64;
  std::unique_ptr<char[]> bytes_;
};

}  // namespace zdnn
