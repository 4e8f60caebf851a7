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

const AttentionVariant* AttentionVariant::find(Job job, int64_t features, const Profile& profile) {
  for (const AttentionVariant& variant : kVariants) {
    if (variant.job == job && variant.width >= features && variant.shared_bytes() <= profile.shared_bytes)
      return &variant;
  }
  return nullptr;
}

int AttentionVariant::shared_bytes() const {
  const int own_operands = job == Job::queries || job == Job::keys ? 2 : 1;
  return (own_operands * own_tokens() + stages * 2 * step) * width * 2;
}

Launch AttentionVariant::launch(DataType type, int64_t blocks, int64_t parts) const {
  const Kernel& kernel = Kernel::shipped(cat({"attention_", name, "_", width, "x", step, "_", type}));
  return {kernel, {blocks, parts, 1}, 32 * warps, shared_bytes()};
}

}  // namespace zdnn::gpu
