#include "providers/gpu/reduction/operands.hpp"

#include "providers/gpu/kernel/stored_types.h"

namespace zdnn::gpu {
namespace {

bool is_half(DataType type) { return type == DataType::f16 || type == DataType::bf16; }

}  // namespace

DataType swept_type(DataType type) {
  if (type == DataType::s32 || type == DataType::s64) return DataType::f64;
  return is_half(type) ? type : scalar_type(type);
}

DataType swept_type(DataType type, DataType other) {
  if (swept_type(type) == swept_type(other)) return swept_type(type);
  return swept_type(type) == DataType::f64 || swept_type(other) == DataType::f64 ? DataType::f64
                                                                                 : DataType::f32;
}

DataType swept_type(DataType type, const Output& output) {
  return output.is_plain() && output.tensor.type() == type ? swept_type(type) : scalar_type(swept_type(type));
}

Layout beside(const Layout& src, const Dims& dims) {
  return Layout::packed(scalar_type(src.type), dims, src.order());
}

Layout result_layout(const Layout& src, const Output& output) {
  const Layout wide = beside(src, output.tensor.dims());
  const Layout narrow{output.tensor.type(), wide.dims, wide.strides};
  const bool converts = wide.type == DataType::f32 && is_half(narrow.type) && output.is_plain();
  return converts ? narrow : wide;
}

int stored_type(DataType type) {
  switch (type) {
    case DataType::f64: return kStoredF64;
    case DataType::f16: return kStoredF16;
    case DataType::bf16: return kStoredBf16;
    default: return kStoredF32;
  }
}

Tensor packed_as(PlanBuilder& builder, const Tensor& tensor, const Layout& layout) {
  if (!tensor) return {};
  return starts_a_pack(tensor) ? builder.as(tensor, layout) : builder.computed(layout, tensor);
}

void produce_packed(PlanBuilder& builder, const Output& output, const Layout& layout,
                    FunctionRef<void(const Tensor&)> compute) {
  if (starts_a_pack(output.tensor)) return builder.produce(output, layout, compute);
  const Tensor result = builder.temporary(layout);
  compute(result);
  builder.store(output, result);
}

void produce_if_wanted(PlanBuilder& builder, const std::optional<Output>& output, const Layout& layout,
                       FunctionRef<void(const Tensor&)> compute) {
  if (!output) return compute(Tensor{});
  produce_packed(builder, *output, layout, compute);
}

}  // namespace zdnn::gpu
