#include "providers/onednn/builder.hpp"

#include "base/free_address_space.hpp"
#include "base/platform/libraries.hpp"
#include "base/status.hpp"
#include "providers/onednn/kernel_store.hpp"
#include "providers/onednn/post_ops.hpp"
#include "providers/onednn/primitive_work.hpp"

namespace zdnn {
namespace {

using Desc = OnednnBuilder::Desc;
using PrimitiveDesc = Owned<dnnl_primitive_desc_t>;

constexpr std::pair<DataType, dnnl_data_type_t> kTypes[] = {
    {DataType::f32, dnnl_f32},   {DataType::f64, dnnl_f64}, {DataType::f16, dnnl_f16},
    {DataType::bf16, dnnl_bf16}, {DataType::s8, dnnl_s8},   {DataType::u8, dnnl_u8},
    {DataType::s32, dnnl_s32}};

dnnl_data_type_t onednn_type(DataType type) {
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == type) return theirs;
  }
  fail(CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE, {"oneDNN has no type for ", type});
}

template <class T>
T query(const Onednn& dnnl, Desc desc, dnnl_query_t what) {
  T value{};
  check_onednn(dnnl.memory_desc_query(desc, what, &value), "query a memory descriptor");
  return value;
}

DataType type_of(const Onednn& dnnl, Desc desc) {
  const auto type = query<dnnl_data_type_t>(dnnl, desc, dnnl_query_data_type);
  for (const auto& [ours, theirs] : kTypes) {
    if (theirs == type) return ours;
  }
  fail(CUDNN_STATUS_INTERNAL_ERROR, {"oneDNN chose the unknown data type ", static_cast<int>(type)});
}

// Nothing for a blocked or padded format.
std::optional<Layout> plain_layout(const Onednn& dnnl, Desc desc) {
  if (query<dnnl_format_kind_t>(dnnl, desc, dnnl_query_format_kind) != dnnl_blocked) return std::nullopt;
  if (query<int>(dnnl, desc, dnnl_query_inner_nblks_s32) != 0) return std::nullopt;
  const int rank = query<int>(dnnl, desc, dnnl_query_ndims_s32);
  const auto dims = [&](dnnl_query_t what) {
    return Dims(*query<const dnnl_dims_t*>(dnnl, desc, what), rank);
  };
  const Layout layout{type_of(dnnl, desc), dims(dnnl_query_dims), dims(dnnl_query_strides)};
  const bool has_extras =
      layout.is_dense() && static_cast<int64_t>(dnnl.memory_desc_get_size(desc)) > layout.end_byte();
  if (has_extras || dims(dnnl_query_padded_dims) != layout.dims) return std::nullopt;
  return layout;
}

// zdnn reports every algorithm as deterministic, so GPU kernels must not sum with atomics.
void require_determinism(const Onednn& dnnl, dnnl_primitive_attr_t attributes) {
  dnnl_status_t (*set)(dnnl_primitive_attr_t, int);
  const bool exists = platform::bind_symbol(set, dnnl.library, "dnnl_primitive_attr_set_deterministic");
  check_onednn(exists ? set(attributes, 1) : dnnl_unimplemented, "promise deterministic results");
}

std::string name_of_kernel(const Onednn& dnnl, const PrimitiveDesc& descriptor) {
  const char* name = "";
  if (descriptor) dnnl.primitive_desc_query(descriptor.get(), dnnl_query_impl_info_str, 0, &name);
  return name;
}

}  // namespace

// Builds one primitive's step, and the conversions before and after it.
class OnednnBuilder::PrimitiveStep {
 public:
  PrimitiveStep(OnednnBuilder& builder, Describe describe)
      : builder_(builder), dnnl_(builder.engine_.dnnl), describe_(describe), descriptor_(described({})) {}

  PrimitiveDesc& descriptor() { return descriptor_; }

  void add(const std::string& name, const std::vector<Source>& sources,
           std::vector<Destination> destinations) {
    ZDNN_SUPPORTED(descriptor_, "oneDNN has no ", name, " for these tensors on the ", builder_.engine_.name,
                   " engine");
    if (destinations.size() == 1 && fuse(destinations[0])) destinations[0].output.tail = Expr::result();
    for (const Source& source : sources) bind(source.argument, reads(converted(source)));
    bind_destinations(name, destinations, 0);
  }

 private:
  // NULL if oneDNN has no such primitive.
  PrimitiveDesc described(const std::vector<PostOp>& post_ops) const {
    require_free_address_space(kGeneratorBytes, "compile a kernel");
    dnnl_post_ops_t chain;
    check_onednn(dnnl_.post_ops_create(&chain), "create post-ops");
    const Owned<dnnl_post_ops_t> owned_chain(chain, dnnl_.post_ops_destroy);
    for (const PostOp& post_op : post_ops) check_onednn(append(chain, post_op), "append a post-op");

    dnnl_primitive_attr_t attributes;
    check_onednn(dnnl_.primitive_attr_create(&attributes), "create attributes");
    const Owned<dnnl_primitive_attr_t> owned_attributes(attributes, dnnl_.primitive_attr_destroy);
    // oneDNN's own scratchpad belongs to the thread that created the primitive.
    check_onednn(dnnl_.primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user),
                 "set attributes");
    if (builder_.engine_.is_gpu) require_determinism(dnnl_, attributes);
    check_onednn(dnnl_.primitive_attr_set_post_ops(attributes, chain), "set post-ops");

    dnnl_primitive_desc_t descriptor = nullptr;
    const dnnl_status_t status = describe_(&descriptor, attributes);
    if (status == dnnl_out_of_memory) check_onednn(status, "describe a primitive");
    return {status == dnnl_success ? descriptor : nullptr, dnnl_.primitive_desc_destroy};
  }

  dnnl_status_t append(dnnl_post_ops_t chain, const PostOp& post_op) const {
    switch (post_op.kind) {
      case PostOp::Kind::sum: return dnnl_.post_ops_append_sum(chain, post_op.alpha, 0, dnnl_data_type_undef);
      case PostOp::Kind::eltwise:
        return dnnl_.post_ops_append_eltwise(chain, post_op.algorithm, post_op.alpha, post_op.beta);
      default:
        return dnnl_.post_ops_append_binary(chain, post_op.algorithm, builder_.desc(post_op.operand.layout));
    }
  }

  Desc wanted(int argument) const {
    return dnnl_.primitive_desc_query_md(descriptor_.get(), dnnl_query_exec_arg_md, argument);
  }

  // Post-ops save a pass only when the primitive writes the destination itself.
  bool fuse(const Destination& destination) {
    if (destination.output.is_plain() || destination.argument != DNNL_ARG_DST) return false;
    const std::optional<Layout> layout = plain_layout(dnnl_, wanted(DNNL_ARG_DST));
    if (!layout || !layout->matches(destination.output.tensor.layout)) return false;
    const auto post_ops = as_post_ops(destination.output, builder_.engine_.is_gpu);
    if (!post_ops) return false;
    const std::string kernel = name_of_kernel(dnnl_, descriptor_);
    // Without AVX, an instruction that adds from memory crashes on a pixel that is not aligned.
    if (kernel.find("sse41") != std::string::npos) return false;
    PrimitiveDesc fused = described(*post_ops);
    if (name_of_kernel(dnnl_, fused) != kernel) return false;

    descriptor_ = std::move(fused);
    post_ops_ = *post_ops;
    bind_post_ops(*post_ops);
    return true;
  }

  void bind_post_ops(const std::vector<PostOp>& post_ops) {
    post_op_count_ = post_ops.size();
    for (int i = 0; i < post_op_count_; ++i) {
      const PostOp& post_op = post_ops[i];
      reads_destination_ |= post_op.kind == PostOp::Kind::sum;
      if (post_op.operand) bind(DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1, reads(post_op.operand));
    }
  }

  Tensor opaque_temporary(Desc desc, int64_t spare_bytes = 0) const {
    const int64_t bytes = dnnl_.memory_desc_get_size(desc);
    return builder_.temporary(Layout::packed(DataType::u8, {bytes + spare_bytes}));
  }

  // oneDNN reorders only dense tensors quickly, and converts types slowly.
  Layout reorderable(const Layout& layout, Desc other) const { return layout.compact(type_of(dnnl_, other)); }

  void reorder(const Tensor& from, Desc from_desc, const Tensor& to, Desc to_desc) const {
    const dnnl_engine_t engine = builder_.engine_.raw;
    const auto describe = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
      return dnnl_.reorder_primitive_desc_create(result, from_desc, engine, to_desc, engine, attributes);
    };
    PrimitiveStep step(builder_, describe);
    ZDNN_SUPPORTED(step.descriptor_, "oneDNN cannot reorder ", from.layout, " to ", to.layout);
    step.bind(DNNL_ARG_FROM, reads(from));
    step.bind(DNNL_ARG_TO, writes(to));
    step.emit("reorder");
  }

  Tensor converted(const Source& source) const {
    const Desc desc = wanted(source.argument);
    if (const std::optional<Layout> layout = plain_layout(dnnl_, desc))
      return builder_.as(source.tensor, *layout);
    const Tensor dense = builder_.as(source.tensor, reorderable(source.tensor.layout, desc));
    const Tensor blocked = opaque_temporary(desc);
    reorder(dense, builder_.desc(dense.layout), blocked, desc);
    return blocked;
  }

  // Each destination wraps the rest, and the primitive is innermost.
  void bind_destinations(const std::string& name, const std::vector<Destination>& destinations, size_t next) {
    if (next == destinations.size()) return emit(name);
    const Destination& destination = destinations[next];
    const Desc desc = wanted(destination.argument);
    const std::optional<Layout> plain = plain_layout(dnnl_, desc);
    const Layout layout = plain ? *plain : reorderable(destination.output.tensor.layout, desc);
    builder_.produce(destination.output, layout, [&](const Tensor& result) {
      const Tensor written = plain ? result : opaque_temporary(desc);
      bind(destination.argument, {written, reads_destination_, true});
      bind_destinations(name, destinations, next + 1);
      if (!plain) reorder(written, desc, result, builder_.desc(layout));
    });
  }

  void bind(int argument, const Use& use) {
    // oneDNN's GPU kernels may compute wrong results at an address that is not aligned to this.
    constexpr Alignment kDeviceAlignment{64};
    arguments_.push_back(argument);
    uses_.push_back(builder_.engine_.is_host
                        ? use
                        : Use{builder_.on_device(use.tensor), use.read, use.written, kDeviceAlignment});
  }

  void emit(const std::string& name) {
    const Desc scratchpad = wanted(DNNL_ARG_SCRATCHPAD);
    if (const int64_t bytes = dnnl_.memory_desc_get_size(scratchpad)) {
      // AMX convolutions load whole tiles, up to a block of rows past the end of a thread's buffer.
      const std::string kernel = name_of_kernel(dnnl_, descriptor_);
      const bool reads_past = kernel.find("amx") != std::string::npos;
      const Tensor memory = opaque_temporary(scratchpad, reads_past ? std::min<int64_t>(bytes, 2 << 20) : 0);
      // That for a weights' gradient multiplies rows that it has not filled yet by zero. A stale NaN would
      // show.
      const bool reads_stale_rows = reads_past && kernel.find("bwd_w") != std::string::npos;
      if (reads_stale_rows)
        builder_.map(memory.reinterpreted(Layout::packed(DataType::f32, {ceil_div(bytes, 4)})), 0.0);
      bind(DNNL_ARG_SCRATCHPAD, reads_stale_rows ? updates(memory) : writes(memory));
    }

    const OnednnEngine& engine = builder_.engine_;
    const auto primitive =
        create_primitive(engine, descriptor_.get(), [this] { return described(post_ops_); });
    Step step{cat({name, " oneDNN ", name_of_kernel(dnnl_, descriptor_)}),
              engine.is_host ? Step::Place::host : Step::Place::queue,
              primitive_work(engine, primitive, arguments_)};
    if (post_op_count_ > 0) step.name += cat({" with ", post_op_count_, " post-ops"});
    builder_.add(std::move(step), uses_);
  }

  OnednnBuilder& builder_;
  const Onednn& dnnl_;
  Describe describe_;
  std::vector<PostOp> post_ops_;
  PrimitiveDesc descriptor_;
  std::vector<int> arguments_;  // DNNL_ARG_* of each use.
  std::vector<Use> uses_;
  int post_op_count_ = 0;
  bool reads_destination_ = false;
};

Desc OnednnBuilder::desc(const Layout& layout) {
  dnnl_memory_desc_t desc;
  check_onednn(engine_.dnnl.memory_desc_create_with_strides(&desc, layout.rank(), layout.dims.data(),
                                                            onednn_type(layout.type), layout.strides.data()),
               "describe a tensor");
  return descs_.emplace_back(desc, engine_.dnnl.memory_desc_destroy).get();
}

Desc OnednnBuilder::any_desc(DataType type, const Dims& dims) {
  dnnl_memory_desc_t desc;
  check_onednn(engine_.dnnl.memory_desc_create_with_tag(&desc, dims.size(), dims.data(), onednn_type(type),
                                                        dnnl_format_tag_any),
               "describe a tensor");
  return descs_.emplace_back(desc, engine_.dnnl.memory_desc_destroy).get();
}

std::string OnednnBuilder::kernel_name(Describe describe) {
  return name_of_kernel(engine_.dnnl, PrimitiveStep(*this, describe).descriptor());
}

int64_t OnednnBuilder::scratchpad_bytes(Describe describe) {
  PrimitiveStep step(*this, describe);
  const Onednn& dnnl = engine_.dnnl;
  return dnnl.memory_desc_get_size(
      dnnl.primitive_desc_query_md(step.descriptor().get(), dnnl_query_exec_arg_md, DNNL_ARG_SCRATCHPAD));
}

dnnl_status_t OnednnBuilder::skipping_kernels(dnnl_status_t status, dnnl_primitive_desc_t* descriptor,
                                              FunctionRef<bool(const std::string&)> is_unfit) const {
  if (status != dnnl_success) return status;
  PrimitiveDesc owned(*descriptor, engine_.dnnl.primitive_desc_destroy);
  while (is_unfit(name_of_kernel(engine_.dnnl, owned))) {
    if (engine_.dnnl.primitive_desc_next_impl(owned.get()) != dnnl_success) return dnnl_unimplemented;
  }
  owned.release();
  return dnnl_success;
}

void OnednnBuilder::primitive(const std::string& name, Describe describe, const std::vector<Source>& sources,
                              const std::vector<Destination>& destinations) {
  PrimitiveStep(*this, describe).add(name, sources, destinations);
}

}  // namespace zdnn
