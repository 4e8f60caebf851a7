#include "engines/level_zero/binding.hpp"

#include <algorithm>
#include <map>

#include "base/status.hpp"
#include "engines/device_setting.hpp"
#include "engines/level_zero/device_choice.hpp"
#include "engines/level_zero/level_zero.hpp"
#include "engines/level_zero/sycl_queue.hpp"

namespace zdnn {
namespace {

// Never destroyed, because exit handlers may still remove bindings.
struct Bindings {
  std::mutex mutex;
  std::map<void*, std::shared_ptr<const Binding>> of_streams;
  std::vector<std::weak_ptr<const Binding>> all;  // The newest last.

  static Bindings& get() {
    static Bindings& bindings = *new Bindings;
    return bindings;
  }
};

// The references are dropped outside the lock: the last one waits for its queue.
std::vector<std::shared_ptr<const Binding>> living_bindings() {
  Bindings& bindings = Bindings::get();
  std::vector<std::shared_ptr<const Binding>> living;
  const std::lock_guard lock(bindings.mutex);
  for (const auto& known : bindings.all) {
    if (auto binding = known.lock()) living.push_back(std::move(binding));
  }
  bindings.all.assign(living.begin(), living.end());
  return living;
}

std::shared_ptr<const Binding> remembered(Binding binding) {
  const auto shared = std::make_shared<const Binding>(std::move(binding));
  Bindings& bindings = Bindings::get();
  const std::lock_guard lock(bindings.mutex);
  bindings.all.push_back(shared);
  return shared;
}

}  // namespace

std::shared_ptr<const Binding> list_binding(void* ze_list) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  for (const auto& binding : living_bindings()) {
    if (binding->ze_list == ze_list) return binding;
  }
  if (!choose_device(request_for(level_zero_kind()))) {
    LevelZero::load().owners_of(ze_list);
    return remembered({ze_list, nullptr});
  }
  const std::shared_ptr<Device> device = Device::of_list(ze_list);
  return remembered({ze_list, std::make_shared<SyclQueue>(SyclQueue::Origin::bound, device,
                                                          std::make_shared<Scratch>(device), ze_list)});
}

std::shared_ptr<const Binding> sycl_binding(const void* sycl_queue) {
  ZDNN_SUPPORTED(choose_device(request_for(level_zero_kind())),
                 "the CPU engine cannot use a SYCL queue: set ZDNN_DEVICE to gpu or sycl-cpu");
  living_bindings();
  return remembered({nullptr, std::make_shared<SyclQueue>(sycl_queue)});
}

void bind_stream(void* stream, std::shared_ptr<const Binding> binding) {
  Bindings& bindings = Bindings::get();
  const std::lock_guard lock(bindings.mutex);
  // The parameter takes the old binding, and outlives the lock.
  const auto entry = bindings.of_streams.try_emplace(stream).first;
  entry->second.swap(binding);
  if (!entry->second) bindings.of_streams.erase(entry);
}

std::shared_ptr<const Binding> stream_binding(void* stream) {
  Bindings& bindings = Bindings::get();
  const std::lock_guard lock(bindings.mutex);
  const auto found = bindings.of_streams.find(stream);
  return found == bindings.of_streams.end() ? nullptr : found->second;
}

const Engine* latest_bound_engine() {
  const auto living = living_bindings();
  const auto found =
      std::find_if(living.rbegin(), living.rend(), [](const auto& one) { return !!one->queue; });
  return found == living.rend() ? nullptr : &(*found)->queue->device().engine();
}

}  // namespace zdnn
