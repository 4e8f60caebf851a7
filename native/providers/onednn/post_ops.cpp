#include "providers/onednn/post_ops.hpp"

#include <algorithm>
#include <cmath>

#include "plan/elementwise_program.hpp"

namespace zdnn {
namespace {

using Kind = PostOp::Kind;

std::optional<PostOp> with_constant(Op op, float value, bool on_gpu) {
  switch (op) {
    case Op::add: return PostOp{Kind::eltwise, dnnl_eltwise_linear, 1, value};
    case Op::sub: return PostOp{Kind::eltwise, dnnl_eltwise_linear, 1, -value};
    case Op::mul: return PostOp{Kind::eltwise, dnnl_eltwise_linear, value, 0};
    case Op::max:
      // A GPU's ReLU multiplies by its slope, which turns NaN and -inf into NaN.
      if (on_gpu && !std::isnan(value)) return PostOp{Kind::eltwise, dnnl_eltwise_clip, value, INFINITY};
      if (value == 0) return PostOp{Kind::eltwise, dnnl_eltwise_relu};
      [[fallthrough]];
    default: return std::nullopt;
  }
}

std::optional<PostOp> with_tensor(Op op, const Tensor& tensor, const Tensor& destination) {
  const Tensor operand = with_rank_of(tensor, destination.dims());
  // Kernels keep partial sums in the destination, so only a sum post-op may read it.
  if (operand.buffer == destination.buffer) {
    if (op == Op::add && operand.same_view(destination)) return PostOp{Kind::sum, dnnl_alg_kind_undef, 1};
    return std::nullopt;
  }
  // The CPU kernels index a full-size operand with the destination's offsets, whatever its strides are.
  const Dims& dims = operand.dims();
  const bool per_channel = dims.size() > 1 && dims.product() == dims[1];
  if (!per_channel && dims.product() > 1 && dims != destination.dims()) return std::nullopt;
  const Layout expected = Layout::packed(operand.type(), dims, destination.layout.order());
  if (!operand.layout.matches(expected) ||
      (operand.type() != DataType::f32 && operand.type() != destination.type())) {
    return std::nullopt;
  }
  const dnnl_alg_kind_t algorithm = op == Op::add   ? dnnl_binary_add
                                    : op == Op::sub ? dnnl_binary_sub
                                    : op == Op::mul ? dnnl_binary_mul
                                                    : dnnl_alg_kind_undef;
  if (algorithm == dnnl_alg_kind_undef) return std::nullopt;
  return PostOp{Kind::binary, algorithm, 0, 0, operand.reinterpreted(expected)};
}

}  // namespace

std::optional<std::vector<PostOp>> as_post_ops(const Output& output, bool on_gpu) {
  constexpr size_t kLimit = 32;  // oneDNN's.
  std::vector<PostOp> post_ops;
  for (Expr rest = output.tail; rest->op != Op::result;) {
    if (rest->operands.size() != 2 || post_ops.size() == kLimit) return std::nullopt;
    const bool swapped = (rest->op == Op::add || rest->op == Op::mul) && rest->operands[1].uses_result();
    const Expr chain = rest->operands[swapped], other = rest->operands[!swapped];
    const std::optional<PostOp> post_op =
        other->op == Op::constant ? with_constant(rest->op, other->value, on_gpu)
        : other->op == Op::load   ? with_tensor(rest->op, other->tensor, output.tensor)
                                  : std::nullopt;
    // Some kernels apply a sum first, wherever it stands.
    if (!post_op || (post_op->kind == Kind::sum && chain->op != Op::result)) return std::nullopt;
    post_ops.push_back(*post_op);
    rest = chain;
  }
  std::reverse(post_ops.begin(), post_ops.end());
  return post_ops;
}

}  // namespace zdnn
