// Looks for something in a library that the program may load at any time, and that zdnn must not load itself.
#pragma once

#include <atomic>

#include "base/platform/libraries.hpp"

namespace zdnn {

template <class T>
class LateLibrary {
 public:
  // Calls `search` again only after the process has loaded another library, until it gives a result.
  template <class Search>
  T* find(const Search& search) {
    if (T* found = found_.load()) return found;
    const uint64_t now = platform::libraries_loaded();
    if (now != searched_at_.load()) {
      if (T* found = search()) found_ = found;
      platform::clear_library_error();
      searched_at_ = now;
    }
    return found_.load();
  }

 private:
  std::atomic<T*> found_{nullptr};
  std::atomic<uint64_t> searched_at_{0};
};

}  // namespace zdnn
