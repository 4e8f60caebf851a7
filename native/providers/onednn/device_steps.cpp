#include "providers/onednn/device_steps.hpp"

#include <algorithm>

#include "base/simd/convert.hpp"
#include "base/status.hpp"

namespace zdnn {
namespace {

// Gives two views of the same dimensions as few axes as they allow, in the order of the first one's memory.
void simplify(Tensor& to, Tensor& from) {
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (to.layout.strides[axis] >= 0) continue;
    to = to.flipped(axis);
    from = from.flipped(axis);
  }
  Layout a{to.type(), {}, {}}, b{from.type(), {}, {}};
  for (const int64_t axis : to.layout.order()) {
    const int64_t size = to.dims()[axis], a_step = to.layout.strides[axis],
                  b_step = from.layout.strides[axis];
    if (size == 1) continue;
    if (a.dims.empty() || a.strides.back() != a_step * size || b.strides.back() != b_step * size) {
      for (Dims* list : {&a.dims, &a.strides, &b.strides}) list->push_back(1);
    }
    const int last = a.rank() - 1;
    a.dims[last] *= size;
    a.strides[last] = a_step;
    b.strides[last] = b_step;
  }
  if (a.dims.empty()) a.dims = a.strides = b.strides = {1};
  b.dims = a.dims;
  to.layout = a;
  from.layout = b;
}

// oneDNN takes only strides whose axes nest, each within one step of the next larger.
bool nests(const Layout& layout) {
  int64_t room = INT64_MAX;
  for (const int64_t axis : layout.order()) {
    if (layout.dims[axis] == 1) continue;
    if (layout.strides[axis] <= 0 || layout.strides[axis] * layout.dims[axis] > room) return false;
    room = layout.strides[axis];
  }
  return true;
}

// Each element as a last axis of bytes.
Tensor as_bytes(const Tensor& tensor) {
  const int64_t size = size_of(tensor.type());
  Layout bytes{DataType::u8, tensor.dims().joined({size}), {}};
  for (const int64_t stride : tensor.layout.strides) bytes.strides.push_back(stride * size);
  bytes.strides.push_back(1);
  return tensor.reinterpreted(bytes);
}

}  // namespace

bool is_device_number(DataType type) {
  return type == DataType::f32 || type == DataType::f16 || type == DataType::bf16 || is_int8(type);
}

void DeviceSteps::fill(const Tensor& to, double value) {
  if (!to.layout.is_dense() || to.layout.begin_byte() < 0) {
    const Tensor dense = builder_.temporary(to.layout.compact(to.type()));
    fill(dense, value);
    return copy(to, dense);
  }
  uint64_t pattern = 0;
  store_row(&value, to.type(), &pattern, 1, 1);
  const auto fill = [pattern, size = size_of(to.type()), bytes = to.layout.end_byte()](KernelArgs args) {
    static_cast<OnednnQueue*>(args.queue)->fill(args.pointers[0], bytes, &pattern, size);
  };
  builder_.add({"fill queue", Step::Place::queue, fill}, {writes(to)}, true);
}

Tensor DeviceSteps::copied(const Tensor& from, const Layout& layout) {
  const Tensor to = builder_.temporary(layout);
  copy(to, from);
  return to;
}

void DeviceSteps::copy(Tensor to, Tensor from) {
  if (to.same_view(from)) return;
  simplify(to, from);
  from = without_flips(from);
  if (to.type() == from.type() && to.layout.is_packed() && from.layout.is_packed()) {
    const auto copy = [bytes = to.layout.end_byte()](KernelArgs args) {
      args.queue->copy(args.pointers[1], args.pointers[0], bytes, Queue::Direction::within);
    };
    // Not elementwise: the ends of a queue's copy must not overlap.
    builder_.add({"copy queue", Step::Place::queue, copy}, {reads(builder_.on_device(from)), writes(to)},
                 false);
  } else if (!convert(to, from)) {
    builder_.pass_on(Map{{{to, from}}});
  }
}

// The CPU's kernels flush bf16's subnormal numbers, and saturate below the largest s32.
bool DeviceSteps::rounds_exactly_to(DataType type) const {
  return builder_.onednn().is_gpu || (type != DataType::bf16 && type != DataType::s32);
}

bool DeviceSteps::convert(const Tensor& to, const Tensor& from) {
  if (!nests(to.layout) || !nests(from.layout)) return false;
  const bool numbers = is_device_number(to.type()) && is_device_number(from.type());
  const bool indices = (to.type() == DataType::f32 && from.type() == DataType::s32) ||
                       (to.type() == DataType::s32 && from.type() == DataType::f32);
  if ((numbers || indices) && rounds_exactly_to(to.type()) && reorder(to, from)) return true;
  // A reorder goes through floats, so other types move as bytes.
  if (to.type() == from.type()) return to.rank() < kMaxRank && reorder(as_bytes(to), as_bytes(from));
  if (!numbers || to.type() == DataType::f32 || from.type() == DataType::f32) return false;
  copy(to, copied(from, to.layout.compact(DataType::f32)));
  return true;
}

bool DeviceSteps::reorder(const Tensor& to, const Tensor& from) {
  const OnednnEngine& engine = builder_.onednn();
  const auto describe = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
    return engine.dnnl.reorder_primitive_desc_create(result, builder_.desc(from.layout), engine.raw,
                                                     builder_.desc(to.layout), engine.raw, attributes);
  };
  return builder_.exact_primitive("reorder", describe, {},
                                  {{DNNL_ARG_FROM, reads(from)}, {DNNL_ARG_TO, writes(to)}});
}

Tensor DeviceSteps::without_flips(const Tensor& tensor) {
  Tensor result = tensor;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.layout.strides[axis] < 0) result = result.flipped(axis);
  }
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.layout.strides[axis] < 0) result = reversed(result, axis);
  }
  return result;
}

// oneDNN has no negative strides. So each index along the axis becomes one aligned row, and the rows are
// concatenated backwards.
Tensor DeviceSteps::reversed(const Tensor& tensor, int axis) {
  constexpr int64_t kRowAlignment = 64, kRowsAtOnce = 32;
  const int64_t count = tensor.dims()[axis], element = size_of(tensor.type());
  const int64_t row_bytes = round_up(tensor.layout.count() / count * element, kRowAlignment);
  Layout rows =
      Layout::packed(tensor.type(), tensor.dims(), Dims::iota(tensor.rank()).erased(axis).inserted(0, axis));
  rows.strides[axis] = row_bytes / element;
  const Tensor forwards = copied(tensor, rows), backwards = builder_.temporary(rows);

  const OnednnEngine& engine = builder_.onednn();
  const Layout row = Layout::packed(DataType::u8, {row_bytes});
  for (int64_t first = 0; first < count; first += kRowsAtOnce) {
    const int taken = std::min(kRowsAtOnce, count - first);
    const Tensor joined =
        backwards.reinterpreted(Layout::packed(DataType::u8, {taken * row_bytes}), first * row_bytes);
    std::vector<OnednnBuilder::Argument> arguments{{DNNL_ARG_DST, writes(joined)}};
    for (int i = 0; i < taken; ++i) {
      arguments.push_back({DNNL_ARG_MULTIPLE_SRC + i,
                           reads(forwards.reinterpreted(row, (count - 1 - first - i) * row_bytes))});
    }
    const std::vector<OnednnBuilder::Desc> sources(taken, builder_.desc(row));
    const auto describe = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
      return engine.dnnl.concat_primitive_desc_create(result, engine.raw, builder_.desc(joined.layout), taken,
                                                      0, sources.data(), attributes);
    };
    const bool added = builder_.exact_primitive("flip", describe, {}, arguments);
    ZDNN_SUPPORTED(added, "oneDNN cannot flip ", tensor.layout);
  }
  return backwards;
}

}  // namespace zdnn
