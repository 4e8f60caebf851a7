#include "ops/token_positions.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "plan/builder.hpp"
#include "plan/expr_rewrite.hpp"

namespace zdnn {
namespace {

bool is_wide(DataType type) { return size_of(type) >= 4 && type != DataType::f32; }

bool holds_positions(const Tensor& tensor) {
  if (tensor.type() != DataType::s32 && tensor.type() != DataType::s64) return false;
  return tensor.layout.count() == 1 || tensor.dims().from(2) == Dims({1, 1});
}

bool has_only_positions(const std::vector<Expr>& parts) {
  std::unordered_set<const Expr::Node*> positions;
  const auto is_position = [&](const Expr& part) { return positions.count(part.node()) > 0; };
  for (const Expr& part : parts) {
    const Op op = part->op;
    const bool widens =
        (op == Op::cast && is_wide(part->type)) || (op == Op::load && is_wide(part->tensor.type()));
    const bool keeps_positions = op == Op::add || op == Op::sub || (op == Op::cast && widens);
    if (op == Op::index || (op == Op::constant && part->value == std::trunc(part->value)) ||
        (op == Op::load && holds_positions(part->tensor)) ||
        (keeps_positions && std::all_of(part->operands.begin(), part->operands.end(), is_position))) {
      positions.insert(part.node());
    } else if (widens) {
      return false;
    }
  }
  return true;
}

}  // namespace

Tensor as_positions(PlanBuilder& builder, const Tensor& lengths) {
  if (!lengths || !holds_positions(lengths) || !builder.offer(PrefersFloatPositions{})) return lengths;
  return builder.computed(Layout::packed(DataType::f32, lengths.dims()), lengths);
}

std::vector<Expr> with_float_positions(PlanBuilder& builder, const std::vector<Expr>& roots) {
  if (!builder.offer(PrefersFloatPositions{}) || !has_only_positions(in_evaluation_order(roots)))
    return roots;
  return rewritten(roots, [&](const Expr& part) -> Expr {
    if (part->op == Op::load && holds_positions(part->tensor)) return as_positions(builder, part->tensor);
    return part->op == Op::cast && is_wide(part->type) ? part->operands[0] : part;
  });
}

}  // namespace zdnn
