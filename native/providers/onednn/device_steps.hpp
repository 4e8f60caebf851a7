// Moves tensors on a device: fills, copies, conversions and flips, as queue commands and oneDNN primitives.
#pragma once

#include "providers/onednn/builder.hpp"
#include "providers/onednn/post_ops.hpp"

namespace zdnn {

// Whether oneDNN's elementwise primitives take this type, and a float holds each of its values.
bool is_device_number(DataType type);

class DeviceSteps {
 public:
  explicit DeviceSteps(OnednnBuilder& builder) : builder_(builder) {}

  OnednnBuilder& builder() const { return builder_; }

  bool rounds_exactly_to(DataType type) const;

  void fill(const Tensor& to, double value);
  // Between any types and strides, but without broadcasting. What oneDNN cannot do falls to a host kernel.
  void copy(Tensor to, Tensor from);
  Tensor copied(const Tensor& from, const Layout& layout);

 private:
  bool convert(const Tensor& to, const Tensor& from);
  bool reorder(const Tensor& to, const Tensor& from);
  Tensor without_flips(const Tensor& tensor);
  Tensor reversed(const Tensor& tensor, int axis);

  OnednnBuilder& builder_;
};

}  // namespace zdnn
