#include "runtime/usm_staging.hpp"

#include "base/log.hpp"
#include "base/summary.hpp"
#include "runtime/sycl_module.hpp"

namespace zdnn {

UsmStaging::~UsmStaging() {
  if (drivers_are_gone()) return;
  for (const auto& [device, list] : own_lists_) {
    if (list) LevelZero::load().destroy_list(list);
  }
}

void UsmStaging::run(const LevelZero& level_zero, void* callers_list, void* stream,
                     std::vector<Transfer>& transfers, FunctionRef<void()> compute) {
  Mirror mirror;
  LevelZero::Gpu gpu{};
  bool any_usm = false;
  for (Transfer& transfer : transfers) {
    const LevelZero::Memory memory = level_zero.memory_of(transfer.pointer, gpu);
    any_usm |= memory != LevelZero::Memory::unknown;
    if (memory == LevelZero::Memory::device) mirror.add(transfer);
  }
  void* list = callers_list;
  if (!list && any_usm) wait_for_cuda_stream(stream);
  if (!list && mirror.empty()) return compute();
  if (!list) {
    if (own_lists_.empty()) watch_for_exit();
    void*& own = own_lists_[gpu.device];
    list = own ? own : own = level_zero.create_list(gpu);
  }

  const auto copy = [&](void* to, const void* from, int64_t bytes) {
    level_zero.copy(list, to, from, bytes);
  };
  const int64_t downloaded = mirror.fetch(mirror_.reserve(mirror.place()), copy);
  level_zero.synchronize(list);
  compute();
  const int64_t uploaded = mirror.send_back(copy);
  if (uploaded) level_zero.synchronize(list);
  summary::count_staging(downloaded, uploaded);
  ZDNN_TRACE("staged ", downloaded, " bytes down, ", uploaded, " bytes up");
}

}  // namespace zdnn
