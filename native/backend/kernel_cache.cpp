#include "backend/kernel_cache.hpp"

#include "backend/serialize.hpp"

namespace zdnn::backend {
namespace {

constexpr const char* kFormat = "zdnn kernel cache";
constexpr size_t kCapacity = 256;

std::string key_of(const DescriptorRef& config) { return serialize(kFormat, {config}); }

}  // namespace

KernelCache::KernelCache(const Descriptor& descriptor) {
  const Value* stored = descriptor.find(CUDNN_ATTR_KERNEL_CACHE_JSON_REPRESENTATION);
  if (!stored) return;
  for (const auto& config : deserialize(kFormat, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, stored->text)) {
    insert({key_of(config), config});
  }
}

ExecutionPlan KernelCache::plan_for(const DescriptorRef& config) {
  std::string key = key_of(config);
  if (const DescriptorRef known = find(key)) return compile(known);
  ExecutionPlan plan = compile(config);
  insert({std::move(key), config});
  return plan;
}

bool KernelCache::holds(const DescriptorRef& config) const { return find(key_of(config)) != nullptr; }

int64_t KernelCache::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

int64_t KernelCache::revision() const {
  const std::lock_guard lock(mutex_);
  return revision_;
}

std::string KernelCache::json() const {
  const std::lock_guard lock(mutex_);
  std::vector<DescriptorRef> configs;
  for (const Entry& entry : entries_) configs.push_back(entry.config);
  return serialize(kFormat, configs);
}

DescriptorRef KernelCache::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.key == key) return entry.config;
  }
  return nullptr;
}

void KernelCache::insert(Entry entry) {
  const std::lock_guard lock(mutex_);
  for (const Entry& other : entries_) {
    if (other.key == entry.key) return;
  }
  if (entries_.size() == kCapacity) {
    entries_.pop_front();
    ++revision_;
  }
  entries_.push_back(std::move(entry));
  ++revision_;
}

}  // namespace zdnn::backend
