#include "providers/cpu/attention/ragged.hpp"

#include <algorithm>
#include <cstring>

#include "base/cpu.hpp"
#include "base/status.hpp"

namespace zdnn {
namespace {

constexpr double kLargestOffset = 0x1p44;

// Calls copy(ragged, padded, bytes) for the elements that exist.
template <class Copy>
void for_each_run(const RaggedShape& shape, KernelArgs args, int ragged_operand, const KernelTensor& padded,
                  Copy copy) {
  const int64_t heads = shape.layout.dims[1], size = size_of(shape.layout.type);
  const int inner = 5 - token_axis(shape.layout);
  const Dims &ragged_strides = shape.layout.strides, &padded_strides = padded.layout.strides;
  const bool is_contiguous = ragged_strides[inner] == 1 && padded_strides[inner] == 1;
  const auto copy_heads = [&](int64_t begin, int64_t end, int) {
    for (int64_t number = begin; number < end; ++number) {
      const RaggedShape::Batch batch = shape.batch(args, number / heads);
      char* const ragged =
          args.get<char>(ragged_operand) + (batch.offset + number % heads * ragged_strides[1]) * size;
      char* const plain = padded.at(args, number / heads, number % heads);
      const int64_t features = batch.layout.dims[inner], run = is_contiguous ? features : 1;
      for (int64_t token = 0; token < batch.layout.dims[5 - inner]; ++token) {
        for (int64_t i = 0; i < features; i += run) {
          copy(ragged + (token * ragged_strides[5 - inner] + i * ragged_strides[inner]) * size,
               plain + (token * padded_strides[5 - inner] + i * padded_strides[inner]) * size, run * size);
        }
      }
    }
  };
  parallel_for(shape.layout.dims[0] * heads, grain_for(shape.layout.dims.from(2).product() / 8), copy_heads);
}

}  // namespace

RaggedShape shape_of(const RaggedTensor& ragged, OperandList& operands) {
  return {ragged.layout, ragged.multiplier, operands.input(ragged.offsets), operands.input(ragged.counts),
          ragged.name};
}

RaggedShape::Batch RaggedShape::batch(KernelArgs args, int64_t number) const {
  const int axis = token_axis(layout);
  const double offset = offsets.value_at(args, number) * multiplier;
  double tokens;
  if (!counts) {
    tokens = (offsets.value_at(args, number + 1) * multiplier - offset) /
             std::max<int64_t>(layout.strides[axis], 1);
  } else if (counts.layout.dims[0] == layout.dims[0]) {
    tokens = counts.value_at(args, number);
  } else {
    tokens = counts.value_at(args, number + 1) - counts.value_at(args, number);
  }
  ZDNN_CHECK(offset >= 0 && offset < kLargestOffset && tokens >= 0, CUDNN_STATUS_BAD_PARAM_OUT_OF_BOUND,
             "batch ", number, " of the ragged ", name, " has the offset ", offset, " and ", tokens,
             " tokens");
  ZDNN_CHECK(!counts || tokens <= layout.dims[axis], CUDNN_STATUS_BAD_PARAM_OUT_OF_BOUND, "batch ", number,
             " of the ragged ", name, " has ", tokens, " tokens, more than its dimensions allow");
  const auto kept = static_cast<int64_t>(std::min<double>(tokens, layout.dims[axis]));
  return {static_cast<int64_t>(offset),
          {layout.type, layout.dims.with(0, 1).with(axis, kept), layout.strides}};
}

int64_t RaggedShape::bytes(KernelArgs args) const {
  int64_t end = 0;
  for (int64_t number = 0; number < layout.dims[0]; ++number) {
    const Batch part = batch(args, number);
    if (part.layout.count() > 0)
      end = std::max(end, part.offset * size_of(layout.type) + part.layout.end_byte());
  }
  return end;
}

HostKernel pad_ragged_kernel(const RaggedShape& shape, int ragged_operand, const KernelTensor& padded) {
  return [=](KernelArgs args) {
    std::memset(padded.at(args, 0), 0, padded.layout.end_byte());
    for_each_run(shape, args, ragged_operand, padded,
                 [](const char* ragged, char* plain, int64_t bytes) { std::memcpy(plain, ragged, bytes); });
  };
}

HostKernel unpad_ragged_kernel(const RaggedShape& shape, int ragged_operand, const KernelTensor& padded) {
  return [=](KernelArgs args) {
    for_each_run(shape, args, ragged_operand, padded,
                 [](char* ragged, const char* plain, int64_t bytes) { std::memcpy(ragged, plain, bytes); });
  };
}

}  // namespace zdnn
