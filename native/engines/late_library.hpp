// Looks for something in a library that the program may load at any time, and that zdnn must not load itself.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <atomic>

namespace zdnn {

template <class T>
class LateLibrary {
 public:
  // Calls `search` again only after the process has loaded another library, until it gives a result.
  template <class Search>
  T* find(const Search& search) {
    if (T* found = found_.load()) return found;
    const unsigned long long now = libraries_loaded();
    if (now != searched_at_.load()) {
      if (T* found = search()) found_ = found;
      dlerror();  // The program must not find our failed look-up there.
      searched_at_ = now;
    }
    return found_.load();
  }

 private:
  static unsigned long long libraries_loaded() {
    unsigned long long count = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* result) {
          *static_cast<unsigned long long*>(result) = info->dlpi_adds;
          return 1;
        },
        &count);
    return count;
  }

  std::atomic<T*> found_{nullptr};
  std::atomic<unsigned long long> searched_at_{0};
};

}  // namespace zdnn
