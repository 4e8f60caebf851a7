// The living primitives of a device engine. Plans may outlast the caller's context; their kernels may not.
#pragma once

#include <mutex>
#include <unordered_set>

#include "engines/level_zero/sycl_module.hpp"

namespace zdnn {

class PrimitiveSet {
 public:
  std::shared_ptr<dnnl_primitive> adopt(const Onednn& dnnl, dnnl_primitive_t primitive) {
    const auto destroy = [this, &dnnl](dnnl_primitive_t unused) {
      const std::lock_guard lock(mutex_);
      if (living_.erase(unused) && !drivers_are_gone()) dnnl.primitive_destroy(unused);
    };
    std::shared_ptr<dnnl_primitive> owner(primitive, destroy);
    const std::lock_guard lock(mutex_);
    living_.insert(primitive);
    return owner;
  }

  void destroy_all(const Onednn& dnnl) {
    const std::lock_guard lock(mutex_);
    for (dnnl_primitive_t primitive : living_) dnnl.primitive_destroy(primitive);
    living_.clear();
  }

 private:
  std::mutex mutex_;
  std::unordered_set<dnnl_primitive_t> living_;
};

}  // namespace zdnn
