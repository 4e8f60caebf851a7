#include "backend/kernel_cache.hpp"

#include "backend/serialize.hpp"

namespace zdnn::backend {
namespace {

constexpr const char* kFormat = "zdnn kernel cache";
constexpr size_t kCapacity = 256;

std::string key_of(const DescriptorRef& operation_graph) { return serialize(kFormat, {operation_graph}); }

}  // namespace

KernelCache::KernelCache(const Descriptor& descriptor) {
  const Value* stored = descriptor.find(CUDNN_ATTR_KERNEL_CACHE_JSON_REPRESENTATION);
  if (!stored) return;
  for (const auto& graph : deserialize(kFormat, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, stored->text)) {
    insert({key_of(graph), graph});
  }
}

ProgramRef KernelCache::compile(const DescriptorRef& operation_graph) {
  std::string key = key_of(operation_graph);
  const DescriptorRef known = find(key);
  const auto& program = (known ? known : operation_graph)->product<ProgramRef>();
  program->compile();
  if (!known) insert({std::move(key), operation_graph});
  return program;
}

bool KernelCache::holds(const DescriptorRef& operation_graph) const {
  return find(key_of(operation_graph)) != nullptr;
}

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
  std::vector<DescriptorRef> graphs;
  for (const Entry& entry : entries_) graphs.push_back(entry.operation_graph);
  return serialize(kFormat, graphs);
}

DescriptorRef KernelCache::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.key == key) return entry.operation_graph;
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
