// Brings Level Zero device memory to the CPU engine and back, around a whole plan.
#pragma once

#include <map>

#include "runtime/arena.hpp"
#include "runtime/level_zero.hpp"
#include "runtime/staging.hpp"

namespace zdnn {

class UsmStaging {
 public:
  UsmStaging() = default;
  UsmStaging(const UsmStaging&) = delete;
  ~UsmStaging();

  // Like CudaStaging::run. The copies go on `callers_list`; if that is NULL, on a list of our own, after
  // `stream`'s work.
  void run(const LevelZero& level_zero, void* callers_list, void* stream, std::vector<Transfer>& transfers,
           FunctionRef<void()> compute);

 private:
  Arena mirror_;
  std::map<void*, void*> own_lists_;  // By device.
};

}  // namespace zdnn
