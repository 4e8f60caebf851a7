#pragma once

#include <memory>

#include "base/object.hpp"

namespace zdnn {

struct DropoutSettings {
  double probability = 0;
  void* states = nullptr;  // The caller's buffer.
  uint64_t seed = 0;
};

class DropoutDescriptor : public Tagged<DropoutDescriptor> {
 public:
  std::string summary() const;

  const std::shared_ptr<DropoutSettings> settings = std::make_shared<DropoutSettings>();
};

// What another descriptor keeps of a dropout descriptor, or of NULL. It sees later changes to that
// descriptor, and outlives it.
class DropoutLink {
 public:
  DropoutLink(DropoutDescriptor* descriptor = nullptr);

  // For getters only: it may have been destroyed.
  DropoutDescriptor* descriptor() const { return descriptor_; }
  double probability() const { return settings_ ? settings_->probability : 0; }
  // For a training pass. `name` is the argument that the link was made from.
  DropoutSettings settings(const char* name) const;

 private:
  DropoutDescriptor* descriptor_;
  std::shared_ptr<const DropoutSettings> settings_;
};

}  // namespace zdnn
