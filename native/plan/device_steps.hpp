// Moves tensors on a device: fills, copies, conversions and flips, as queue commands and oneDNN primitives.
#pragma once

#include "plan/builder.hpp"
#include "plan/post_ops.hpp"

namespace zdnn {

// Whether oneDNN's elementwise primitives take this type, and a float holds each of its values.
bool is_device_number(DataType type);

class DeviceSteps {
 public:
  using Argument = PlanBuilder::Argument;

  explicit DeviceSteps(PlanBuilder& builder) : builder_(builder) {}

  PlanBuilder& builder() const { return builder_; }

  bool rounds_exactly_to(DataType type) const;

  void fill(const Tensor& to, double value);
  // Between any types and strides, but without broadcasting. What oneDNN cannot do falls to a host kernel.
  void copy(Tensor to, Tensor from);
  Tensor copied(const Tensor& from, const Layout& layout);

  // An elementwise primitive on operands that are already as it wants them. False if oneDNN has none.
  bool primitive(const std::string& name, PlanBuilder::Describe describe, const std::vector<PostOp>& post_ops,
                 const std::vector<Argument>& arguments) {
    return builder_.exact_primitive(name, describe, post_ops, arguments);
  }

 private:
  bool convert(const Tensor& to, const Tensor& from);
  bool reorder(const Tensor& to, const Tensor& from);
  Tensor without_flips(const Tensor& tensor);
  Tensor reversed(const Tensor& tensor, int axis);

  PlanBuilder& builder_;
};

}  // namespace zdnn
