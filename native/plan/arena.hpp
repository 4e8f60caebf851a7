#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace zdnn {

// A handle's scratch memory: one block that grows to the largest request, so a warm call allocates nothing.
class Arena {
 public:
  // The contents and any earlier address are lost.
  char* reserve(int64_t bytes);

 private:
  std::unique_ptr<char, void (*)(void*)> block_{nullptr, std::free};
  int64_t capacity_ = 0;
};

}  // namespace zdnn
