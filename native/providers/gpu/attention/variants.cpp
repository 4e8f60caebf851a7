#include "providers/gpu/attention/variants.hpp"

#include "base/text.hpp"

namespace zdnn::gpu {
namespace {

#define VARIANT(job, width, warps, strips, sharers, step, stages, ...) \
  {AttentionVariant::Job::job, #job, width, warps, strips, sharers, step, stages},
constexpr AttentionVariant kVariants[] = {
#include "providers/gpu/attention/variants.inc"
};

}  // namespace

const AttentionVariant* AttentionVariant::find(Job job, int64_t features) {
  for (const AttentionVariant& variant : kVariants) {
    if (variant.job == job && variant.width >= features) return &variant;
  }
  return nullptr;
}

Launch AttentionVariant::launch(DataType type, int64_t blocks, int64_t parts) const {
  const int own_operands = job == Job::queries || job == Job::keys ? 2 : 1;
  const int rows = own_operands * own_tokens() + stages * 2 * step;
  return {Kernel::shipped(cat({"attention_", name, "_", width, "_", type})),
          {blocks, parts, 1},
          32 * warps,
          rows * width * 2};
}

}  // namespace zdnn::gpu
