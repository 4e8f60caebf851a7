#include "ops/matmul.hpp"

#include <algorithm>

#include "base/cpu.hpp"
#include "kernels/gemm.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

// The type in which both factors are multiplied.
DataType factor_type(const PlanBuilder& builder, const Tensor& src, const Tensor& weights) {
  const auto is_wide = [](DataType type) { return size_of(type) >= 4 && type != DataType::f32; };
  const int64_t longest = std::max({src.dims()[src.rank() - 2], src.dims().back(), weights.dims().back()});
  if (longest > INT32_MAX / 4) return DataType::f64;  // oneDNN holds a row's bytes in 32 bits.
  if (is_wide(src.type()) || is_wide(weights.type())) return DataType::f64;
  if (is_int8(src.type()) && is_int8(weights.type())) {
    const auto largest = [](DataType type) { return type == DataType::s8 ? 128 : 255; };
    const int64_t exact_terms = (1 << 24) / (largest(src.type()) * largest(weights.type()));
    return src.dims().back() <= exact_terms ? DataType::f32 : DataType::f64;
  }
  return src.type() == weights.type() ? builder.compute_type(src.type()) : DataType::f32;
}

// The layout in which oneDNN's fast kernels take a matrix or a batch of them: its own, if it can be.
Layout gemm_layout(const Layout& given, DataType type) {
  const int rank = given.rank();
  const int64_t rows = given.dims[rank - 2], columns = given.dims[rank - 1];
  if (rows == 1 || columns == 1) return Layout::packed(type, given.dims);
  const bool transposed = given.strides[rank - 2] == 1;
  const Dims order =
      Dims::iota(rank - 2).joined(transposed ? Dims{rank - 1, rank - 2} : Dims{rank - 2, rank - 1});
  const bool has_pitch = rank == 2 && given.type == type && given.strides[order[1]] == 1 &&
                         given.strides[order[0]] >= given.dims[order[1]];
  return has_pitch ? given : Layout::packed(type, given.dims, order);
}

void onednn_matmul(PlanBuilder& builder, DataType type, const Tensor& src, const Tensor& weights,
                   const Output& dst) {
  const Engine& engine = builder.engine();
  const DataType dst_type = dst.is_plain() && dst.tensor.type() == type ? type : scalar_type(type);
  const PlanBuilder::Desc src_desc = builder.desc(gemm_layout(src.layout, type));
  const PlanBuilder::Desc weights_desc = builder.desc(gemm_layout(weights.layout, type));
  const PlanBuilder::Desc dst_desc = builder.desc(Layout::packed(dst_type, dst.tensor.dims()));
  const auto describe = [&](dnnl_primitive_desc_t* result, const_dnnl_primitive_attr_t attributes) {
    return engine.dnnl.matmul_primitive_desc_create(result, engine.raw, src_desc, weights_desc, nullptr,
                                                    dst_desc, attributes);
  };
  builder.primitive("matmul", describe, {{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights}},
                    {{DNNL_ARG_DST, dst}});
}

// Matrix number `batch`, counted through `batches` in row-major order.
template <class T>
Matrix<T> matrix_at(T* data, const Layout& layout, const Dims& batches, int64_t batch) {
  for (int axis = batches.size() - 1; axis >= 0; batch /= batches[axis--]) {
    if (layout.dims[axis] > 1) data += batch % batches[axis] * layout.strides[axis];
  }
  return {data, layout.strides[batches.size()], layout.strides.back()};
}

HostKernel double_kernel(const Layout& src, const Layout& weights, const Layout& dst) {
  const Dims batches = dst.dims.slice(0, dst.rank() - 2);
  const int64_t m = dst.dims[batches.size()], n = dst.dims.back(), k = src.dims.back();
  return [=](KernelArgs args) {
    const auto multiply = [&](const auto& product, int64_t begin, int64_t end) {
      for (int64_t batch = begin; batch < end; ++batch) {
        product(m, n, k, matrix_at(args.get<const double>(0), src, batches, batch),
                matrix_at(args.get<const double>(1), weights, batches, batch),
                matrix_at(args.get<double>(2), dst, batches, batch), false);
      }
    };
    if (batches.product() < 4 * thread_count()) return multiply(parallel_gemm<double>, 0, batches.product());
    parallel_for(batches.product(), grain_for(m * n * std::min<int64_t>(k, 1 << 14) / 4),
                 [&](int64_t begin, int64_t end, int) { multiply(gemm<double>, begin, end); });
  };
}

void host_matmul(PlanBuilder& builder, const Tensor& src, const Tensor& weights, const Output& dst) {
  const auto widened = [&](const Tensor& tensor) {
    return tensor.type() == DataType::f64 ? tensor : builder.as(tensor, tensor.layout.compact(DataType::f64));
  };
  const Tensor a = widened(src), b = widened(weights);
  builder.produce(dst, Layout::packed(DataType::f64, dst.tensor.dims()), [&](const Tensor& c) {
    builder.kernel("matmul", {reads(a), reads(b), writes(c)}, double_kernel(a.layout, b.layout, c.layout));
  });
}

}  // namespace

Tensor repeated(PlanBuilder& builder, const Tensor& tensor, int axis, int64_t size) {
  const int64_t groups = tensor.dims()[axis];
  if (groups == size) return tensor;
  if (groups == 1) return tensor.broadcast(tensor.dims().with(axis, size));
  const Tensor copy = builder.temporary(Layout::packed(tensor.type(), tensor.dims().with(axis, size)));
  builder.map(copy.split(axis, groups), tensor.split(axis, groups));
  return copy;
}

void matmul(PlanBuilder& builder, const Tensor& src, const Tensor& weights, const Output& dst) {
  const DataType type = factor_type(builder, src, weights);
  // Kernels broadcast only a dimension of size 1, and only to that of the other factor.
  Tensor a = src, b = weights;
  for (int axis = 0; axis < src.rank() - 2; ++axis) {
    const int64_t size = dst.tensor.dims()[axis];
    if (b.dims()[axis] > 1) b = repeated(builder, b, axis, size);
    const bool broadcasts = a.dims()[axis] == 1 && b.dims()[axis] == size;
    if (!broadcasts) a = repeated(builder, a, axis, size);
  }
  if (type == DataType::f64 && !builder.engine().computes(type)) return host_matmul(builder, a, b, dst);
  onednn_matmul(builder, type, a, b, dst);
}

}  // namespace zdnn
