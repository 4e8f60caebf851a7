#include <algorithm>
#include "base/cpu.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/matmul/gemm.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/onednn/matmul.hpp"

namespace zdnn {
namespace {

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

Answer<> take_matmul(PlanBuilder& builder, const Matmul& product) {
  if (!needs_double(product)) return Declined{"floats are enough"};
  host_matmul(builder, product.src, product.weights, product.dst);
  return Done{};
}

}  // namespace

void cpu::serve_matmul(Provider& provider) { provider.add(take_matmul); }

}  // namespace zdnn
