#include <algorithm>
#include <numeric>

#include "base/cpu.hpp"
#include "providers/cpu/attention/token_rows.hpp"
#include "providers/cpu/common/thread_scratch.hpp"
#include "providers/cpu/provider.hpp"

namespace zdnn {
namespace {

Answer<> take_padding(PlanBuilder& builder, const PadRagged& work) {
  OperandList operands;
  const RaggedShape shape = shape_of(work.ragged, operands);
  const int source = operands.input(work.memory).operand;
  const HostKernel kernel = pad_ragged_kernel(shape, source, operands.output(work.padded));
  builder.kernel("pad ragged", operands.uses(), kernel);
  return Done{};
}

Answer<> take_store(PlanBuilder& builder, const UnpadRagged& work) {
  OperandList operands;
  const RaggedShape shape = shape_of(work.ragged, operands);
  const int destination = operands.output(work.memory).operand;
  const HostKernel kernel = unpad_ragged_kernel(shape, destination, operands.input(work.padded));
  builder.kernel("unpad ragged", operands.uses(), kernel);
  return Done{};
}

Answer<> take_measure(PlanBuilder& builder, const MeasureRagged& work) {
  OperandList operands;
  std::vector<RaggedShape> shapes;
  for (const RaggedTensor& ragged : work.tensors) shapes.push_back(shape_of(ragged, operands));
  const int extents = operands.output(work.extents).operand;
  builder.kernel("measure ragged", operands.uses(), [shapes, extents](KernelArgs args) {
    for (size_t i = 0; i < shapes.size(); ++i) args.get<int64_t>(extents)[i] = shapes[i].bytes(args);
  });
  return Done{};
}

constexpr int64_t kRowsAtOnce = 64;

// Calls work(batch, head, first, count, scratch) for the tokens that `rows` has, a few at a time. The scratch
// memory has room for twice as many rows.
template <class Work>
void for_each_few_rows(const TokenRows& rows, KernelArgs args, const Work& work) {
  const Dims& dims = rows.data.layout.dims;
  parallel_for(dims[0] * dims[1], grain_for(dims[2] * dims[3]), [&](int64_t begin, int64_t end, int) {
    const ThreadScratch<float> scratch(2 * kRowsAtOnce * dims[3]);
    for (int64_t number = begin; number < end; ++number) {
      const int64_t batch = number / dims[1], head = number % dims[1],
                    tokens = rows.head_at(args, batch, head).tokens;
      for (int64_t first = 0; first < tokens; first += kRowsAtOnce)
        work(batch, head, first, std::min(kRowsAtOnce, tokens - first),
             Matrix<float>{scratch.data(), dims[3]});
    }
  });
}

Answer<> take_dot_products(PlanBuilder& builder, const DotRows& work) {
  OperandList operands;
  const TokenRows a = input_rows(work.first, operands, work.dst.dims()),
                  b = input_rows(work.second, operands, work.dst.dims());
  const KernelTensor dst = operands.output(work.dst);
  builder.kernel("dot products", operands.uses(), [a, b, dst](KernelArgs args) {
    std::fill_n(args.get<float>(dst.operand), dst.layout.count(), 0.f);
    for_each_few_rows(b, args,
                      [&](int64_t batch, int64_t head, int64_t first, int64_t count, Matrix<float> rows) {
                        a.load(args, batch, head, first, count, rows);
                        b.load(args, batch, head, first, count, rows.at(count, 0));
                        float* const sums = reinterpret_cast<float*>(dst.at(args, batch, head, first));
                        for (int64_t i = 0; i < count; ++i)
                          sums[i] = std::inner_product(rows.at(i, 0).data, rows.at(i + 1, 0).data,
                                                       rows.at(count + i, 0).data, 0.0);
                      });
  });
  return Done{};
}

Answer<> take_conversion(PlanBuilder& builder, const ConvertRows& work) {
  OperandList operands;
  const TokenRows src = input_rows(work.src, operands, work.dst.data.dims()),
                  dst = output_rows(work.dst, operands);
  builder.kernel("convert ragged", operands.uses(), [src, dst](KernelArgs args) {
    for_each_few_rows(dst, args,
                      [&](int64_t batch, int64_t head, int64_t first, int64_t count, Matrix<float> rows) {
                        src.load(args, batch, head, first, count, rows);
                        dst.store(args, batch, head, first, count, {rows.data, rows.row_stride});
                      });
  });
  return Done{};
}

}  // namespace

void cpu::serve_ragged(Provider& provider) {
  provider.add(take_padding);
  provider.add(take_store);
  provider.add(take_measure);
  provider.add(take_dot_products);
  provider.add(take_conversion);
}

}  // namespace zdnn
