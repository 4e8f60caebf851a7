// Adds oneDNN primitives to a plan, with the reorders, conversions and post-ops that they need.
#pragma once

#include "plan/builder.hpp"
#include "providers/onednn/engine.hpp"
#include "providers/onednn/post_ops.hpp"

namespace zdnn {

// Memory descriptors and hints live as long as this object.
class OnednnBuilder : public PlanBuilder {
 public:
  using Desc = const_dnnl_memory_desc_t;
  using Describe = FunctionRef<dnnl_status_t(dnnl_primitive_desc_t*, const_dnnl_primitive_attr_t)>;
  struct Source {
    int argument;  // DNNL_ARG_*
    Tensor tensor;
  };
  struct Destination {
    int argument;
    Output output;
  };
  struct Argument {
    int number;  // DNNL_ARG_*
    Use use;
  };

  OnednnBuilder(const PlanBuilder& plan, const OnednnEngine& engine) : PlanBuilder(plan), engine_(engine) {}

  const OnednnEngine& onednn() const { return engine_; }
  DataType compute_type(DataType type) const { return engine_.compute_type(type); }

  Desc desc(const Layout& layout);
  Desc any_desc(DataType type, const Dims& dims);  // oneDNN chooses the layout.
  // The kernel that oneDNN would pick, or "" if it has none.
  std::string kernel_name(Describe describe);
  // For a Describe whose results must be right for NaN: pass it the status of its own call. oneDNN's
  // generated CPU code turns NaN into numbers, so off a GPU this moves the descriptor on to the reference
  // code.
  dnnl_status_t keeping_nan(dnnl_status_t status, dnnl_primitive_desc_t* descriptor) const;
  // Likewise, moves it on past the kernels whose names `is_unfit` accepts.
  dnnl_status_t skipping_kernels(dnnl_status_t status, dnnl_primitive_desc_t* descriptor,
                                 FunctionRef<bool(const std::string&)> is_unfit) const;
  // A forward primitive's descriptor, which a backward one takes as its hint.
  const_dnnl_primitive_desc_t hint(Describe describe);
  // Tensors have the dimensions that the primitive expects, and are converted to and from its types and
  // layouts. A tail becomes post-ops where that is exact and keeps the same kernel.
  void primitive(const std::string& name, Describe describe, const std::vector<Source>& sources,
                 const std::vector<Destination>& destinations);
  // An elementwise primitive whose operands are already as it wants them. False if oneDNN has none.
  bool exact_primitive(const std::string& name, Describe describe, const std::vector<PostOp>& post_ops,
                       const std::vector<Argument>& arguments);

 private:
  class PrimitiveStep;

  const OnednnEngine& engine_;
  std::vector<Owned<dnnl_memory_desc_t>> descs_;
  std::vector<Owned<dnnl_primitive_desc_t>> hints_;
};

}  // namespace zdnn
