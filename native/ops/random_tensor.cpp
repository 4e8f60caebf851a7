#include "ops/random_tensor.hpp"

#include "base/cpu.hpp"

namespace zdnn {

void draw_random(PlanBuilder& builder, const RandomTensor& random, int64_t first, const Output& dst) {
  builder.produce(dst, Layout::packed(DataType::f32, dst.tensor.dims()), [&](const Tensor& result) {
    OperandList operands;
    const RandomValues values = random.for_kernel(operands);
    const KernelTensor y = operands.output(result);
    builder.kernel("random", operands.uses(), [=](KernelArgs args) {
      parallel_for(y.layout.count(), grain_for(8), [&](int64_t begin, int64_t end, int) {
        values.draw(args, first + begin, end - begin, args.get<float>(y.operand) + begin);
      });
    });
  });
}

}  // namespace zdnn
