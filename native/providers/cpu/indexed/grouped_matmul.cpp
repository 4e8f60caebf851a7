#include "ops/grouped_matmul.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/cpu.hpp"
#include "base/simd/convert.hpp"
#include "plan/builder.hpp"
#include "providers/cpu/common/thread_scratch.hpp"
#include "providers/cpu/matmul/gemm.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

constexpr int64_t kTileRows = 512, kTileWidth = 64;

// Tasks differ in size, so each thread takes the next one that is free. `prepare` gives a thread its
// function.
template <class Prepare>
void share_tasks(int64_t count, int64_t cost, const Prepare& prepare) {
  std::atomic<int64_t> next = 0;
  parallel_for(count, grain_for(cost), [&](int64_t, int64_t, int) {
    const auto work = prepare();
    for (int64_t task = next++; task < count; task = next++) work(task);
  });
}

// Some columns of one expert's matrix, converted. Only the experts that have rows are ever read.
template <class T>
Matrix<const T> load_columns(const Layout& weights, const char* first, int64_t columns, T* storage) {
  const int64_t depth = weights.dims[1], down = weights.strides[1], across = weights.strides[2];
  const int64_t size = size_of(weights.type);
  if (down < across) {
    for (int64_t n = 0; n < columns; ++n)
      load_row(weights.type, first + n * across * size, down, storage + n * depth, depth);
    return {storage, 1, depth};
  }
  for (int64_t k = 0; k < depth; ++k)
    load_row(weights.type, first + k * down * size, across, storage + k * columns, columns);
  return {storage, columns};
}

template <class T>
void multiply_groups(const GroupedMatmul& work, KernelArgs args) {
  const Layout& weights = work.weights.layout;
  const int64_t experts = weights.dims[0], depth = weights.dims[1], width = weights.dims[2];
  const int64_t groups = work.bounds.dims()[0] - 1, *const bounds = args.get<int64_t>(2);
  const Matrix<const T> src{args.get<T>(0), depth};
  const Matrix<T> dst{args.get<T>(3), width};
  std::fill(dst.data, dst.at(bounds[0], 0).data, T(0));
  std::fill(dst.at(bounds[groups], 0).data, dst.at(work.src.dims()[1], 0).data, T(0));

  struct Rows {
    int64_t expert, first, count;
  };
  std::vector<Rows> bands;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t row = bounds[group]; row < bounds[group + 1]; row += kTileRows)
      bands.push_back({group % experts, row, std::min(kTileRows, bounds[group + 1] - row)});
  }
  const int64_t tiles = ceil_div(width, kTileWidth);
  share_tasks(bands.size() * tiles, depth * kTileWidth, [&] {
    return [&, storage = ThreadScratch<T>(depth * kTileWidth)](int64_t task) {
      const Rows& rows = bands[task / tiles];
      const int64_t column = task % tiles * kTileWidth, columns = std::min(kTileWidth, width - column);
      const int64_t offset = rows.expert * weights.strides[0] + column * weights.strides[2];
      const Matrix<const T> tile =
          load_columns(weights, args.get<char>(1) + offset * size_of(weights.type), columns, storage.data());
      gemm(rows.count, columns, depth, src.at(rows.first, 0), tile, dst.at(rows.first, column), false);
    };
  });
}

template <class T>
void sum_gradients(const GroupedMatmulGradient& work, KernelArgs args) {
  const Dims& dims = work.diff_weights.tensor.dims();
  const int64_t experts = dims[0], depth = dims[1], width = dims[2], tiles = ceil_div(depth, kTileWidth);
  const int64_t groups = work.bounds.dims()[0] - 1, *const bounds = args.get<int64_t>(2);
  const Matrix<const T> src{args.get<T>(0), depth}, diff_dst{args.get<T>(1), width};
  share_tasks(experts * tiles, width * kTileWidth, [&] {
    return [&](int64_t task) {
      const int64_t expert = task / tiles, row = task % tiles * kTileWidth,
                    rows = std::min(kTileWidth, depth - row);
      const Matrix<T> tile{args.get<T>(3) + (expert * depth + row) * width, width};
      std::fill_n(tile.data, rows * width, T(0));
      for (int64_t group = expert; group < groups; group += experts) {
        const int64_t first = bounds[group], count = bounds[group + 1] - first;
        if (count > 0)
          gemm(rows, width, count, src.at(first, row).transposed(), diff_dst.at(first, 0), tile, true);
      }
    };
  });
}

Tensor as_packed(PlanBuilder& builder, const Tensor& rows, DataType type) {
  return builder.as(rows, Layout::packed(type, rows.dims()));
}

Answer<> take_product(PlanBuilder& builder, const GroupedMatmul& work) {
  const DataType type = grouped_arithmetic(work.src.type(), work.weights.type());
  const Tensor src = as_packed(builder, work.src, type);
  builder.produce(work.dst, Layout::packed(type, work.dst.tensor.dims()), [&](const Tensor& result) {
    builder.kernel("grouped matmul", {reads(src), reads(work.weights), reads(work.bounds), writes(result)},
                   [work, type](KernelArgs args) {
                     with_real_type(type, [&](auto zero) { multiply_groups<decltype(zero)>(work, args); });
                   });
  });
  return Done{};
}

Answer<> take_gradient(PlanBuilder& builder, const GroupedMatmulGradient& work) {
  const DataType type = grouped_arithmetic(work.src.type(), work.diff_dst.type());
  const Tensor src = as_packed(builder, work.src, type), diff_dst = as_packed(builder, work.diff_dst, type);
  const Layout layout = Layout::packed(type, work.diff_weights.tensor.dims());
  builder.produce(work.diff_weights, layout, [&](const Tensor& result) {
    builder.kernel("grouped matmul gradient",
                   {reads(src), reads(diff_dst), reads(work.bounds), writes(result)},
                   [work, type](KernelArgs args) {
                     with_real_type(type, [&](auto zero) { sum_gradients<decltype(zero)>(work, args); });
                   });
  });
  return Done{};
}

}  // namespace

void cpu::serve_grouped_matmul(Provider& provider) {
  provider.add(take_product);
  provider.add(take_gradient);
}

}  // namespace zdnn
