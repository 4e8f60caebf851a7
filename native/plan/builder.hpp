// Lowerings describe their work to a PlanBuilder. It alone knows about packing odd strides, reorders,
// widening, post-ops and scratch memory, so a lowering is written once for every engine.
#pragma once

#include "base/function_ref.hpp"
#include "plan/expr.hpp"
#include "plan/plan.hpp"
#include "plan/problem.hpp"

namespace zdnn {

// A host kernel's operand. Staging and aliasing rely on these being truthful.
struct Use {
  Tensor tensor;
  bool read, written;
};

inline Use reads(const Tensor& tensor) { return {tensor, true, false}; }
inline Use writes(const Tensor& tensor) { return {tensor, false, true}; }  // Every element of it.
inline Use updates(const Tensor& tensor) { return {tensor, true, true}; }

struct PostOp;

class PlanBuilder {
 public:
  explicit PlanBuilder(const Engine& engine) : engine_(engine) {}

  const Engine& engine() const { return engine_; }
  // The type in which this engine's primitives take tensors of `type`: itself, f32, or f64 for f64.
  DataType compute_type(DataType type) const { return engine_.computes(type) ? type : scalar_type(type); }

  // Buffers. `slot` is a position among the pointers that the plan is run with; it may be NULL there if no
  // step uses it. The caller's buffers may alias each other freely.
  Tensor external(int slot, const Layout& layout);
  // Host memory that is read during the call, wherever the tensors are.
  Tensor by_value(int slot, const Layout& layout);
  Tensor scalar(int slot, DataType type) { return by_value(slot, Layout::packed(type, {1})); }
  // Uninitialised. Temporaries share memory by lifetime.
  Tensor temporary(const Layout& layout);

  // alpha and beta.
  Expr scaled(const Expr& value, const Factor& factor, int slot);
  // beta's slot follows alpha's.
  Output blended(const Tensor& destination, const Blend& blend, int alpha_slot);

  // Elementwise work, in one pass. A destination may appear in the expressions, as the same view.
  void map(const Tensor& destination, const Expr& value) { map_all({{destination, value}}); }
  // The destinations have the same dimensions, and each tail is a whole expression.
  void map_all(const std::vector<Output>& outputs);
  void store(const Output& output, const Expr& result) {
    map(output.tensor, output.tail.with_result(result));
  }
  // `value` in a new temporary.
  Tensor computed(const Layout& layout, const Expr& value);
  // `tensor` itself if it has this layout, or else a converted copy.
  Tensor as(const Tensor& tensor, const Layout& layout);
  // A view if the strides allow it, or else a packed copy.
  Tensor reshaped(const Tensor& tensor, const Dims& dims);
  // Has `compute` fill a tensor of `layout`: the output itself if it can, or a temporary that is then stored.
  void produce(const Output& output, const Layout& layout, FunctionRef<void(const Tensor&)> compute);

  // One of our host kernels. On a device engine it is staged.
  // An `elementwise` one may have an output in the place of an input that has the same layout.
  void kernel(const std::string& name, const std::vector<Use>& operands, HostKernel kernel,
              bool elementwise = false);

  // oneDNN primitives. Memory descriptors live as long as the builder.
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

  Desc desc(const Layout& layout);
  Desc any_desc(DataType type, const Dims& dims);  // oneDNN chooses the layout.
  // The kernel that oneDNN would pick, or "" if it has none.
  std::string kernel_name(Describe describe);
  // For a Describe whose results must be right for NaN: pass it the status of its own call. oneDNN's
  // generated CPU code turns NaN into numbers, so off a GPU this moves the descriptor on to the reference
  // code.
  dnnl_status_t keeping_nan(dnnl_status_t status, dnnl_primitive_desc_t* descriptor) const;
  // A forward primitive's descriptor, which a backward one takes as its hint.
  const_dnnl_primitive_desc_t hint(Describe describe);
  // Tensors have the dimensions that the primitive expects, and are converted to and from its types and
  // layouts. A tail becomes post-ops where that is exact and keeps the same kernel.
  void primitive(const std::string& name, Describe describe, const std::vector<Source>& sources,
                 const std::vector<Destination>& destinations);

  std::shared_ptr<const Plan> finish();

 private:
  class PrimitiveStep;
  friend class DeviceSteps;

  struct Argument {
    int number;  // DNNL_ARG_*
    Use use;
  };

  void map_on_host(const std::vector<Output>& outputs);
  // An elementwise primitive whose operands are already as it wants them. False if oneDNN has none.
  bool exact_primitive(const std::string& name, Describe describe, const std::vector<PostOp>& post_ops,
                       const std::vector<Argument>& arguments);
  // A by-value tensor's copy in device memory; any other tensor itself.
  Tensor on_device(const Tensor& tensor);

  Tensor buffer_for(Buffer::Kind kind, int slot, const Layout& layout);
  // `elementwise`: the step reads each element before it writes the one at the same index.
  void add_step(Step step, const std::vector<Use>& uses, bool elementwise);

  const Engine& engine_;
  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  std::vector<Hazard> hazards_;
  std::vector<std::pair<Tensor, Tensor>> passed_;  // By-value bytes, and their copy on the device.
  std::vector<Owned<dnnl_memory_desc_t>> descs_;
  std::vector<Owned<dnnl_primitive_desc_t>> hints_;
};

}  // namespace zdnn
