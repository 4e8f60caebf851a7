#include "plan/expr.hpp"

#include <unordered_map>
#include <unordered_set>

namespace zdnn {

Expr::Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
Expr::Expr(const Tensor& tensor) : Expr(Node{Op::load, {}, tensor}) {}
Expr::Expr(double constant) : Expr(Node{Op::constant, {}, {}, constant}) {}
Expr::Expr(Op op, std::vector<Expr> operands) : Expr(Node{op, std::move(operands)}) {}

Expr Expr::index(int axis) { return Expr(Node{Op::index, {}, {}, 0, axis}); }

Expr Expr::result() { return Expr(Node{Op::result}); }

Expr Expr::cast(DataType type) const { return Expr(Node{Op::cast, {*this}, {}, 0, 0, type}); }

Expr Expr::with_result(const Expr& value) const {
  return with_leaves(
      [&](const Expr& leaf) { return leaf->op == Op::result ? std::optional(value) : std::nullopt; });
}

Expr Expr::sliced(int axis, int64_t first, int64_t count) const {
  return with_leaves([&](const Expr& leaf) -> std::optional<Expr> {
    if (leaf->op == Op::index && leaf->axis == axis) return leaf + static_cast<double>(first);
    if (leaf->op != Op::load || leaf->tensor.layout.count() == 1 || leaf->tensor.dims()[axis] == 1)
      return std::nullopt;
    return leaf->tensor.sliced(axis, first, count);
  });
}

Expr Expr::with_leaves(FunctionRef<std::optional<Expr>(const Expr&)> replace) const {
  std::unordered_map<const Node*, Expr> replaced;
  for (const Expr& old : in_evaluation_order({*this})) {
    Node copy = *old.node();
    bool changed = false;
    for (Expr& operand : copy.operands) {
      const auto found = replaced.find(operand.node());
      if (found == replaced.end()) continue;
      operand = found->second;
      changed = true;
    }
    if (const std::optional<Expr> leaf = old->operands.empty() ? replace(old) : std::nullopt)
      replaced.emplace(old.node(), *leaf);
    if (changed) replaced.emplace(old.node(), Expr(std::move(copy)));
  }
  const auto found = replaced.find(node());
  return found == replaced.end() ? *this : found->second;
}

bool Expr::uses_result() const {
  for (const Expr& part : in_evaluation_order({*this})) {
    if (part->op == Op::result) return true;
  }
  return false;
}

std::vector<Expr> in_evaluation_order(const std::vector<Expr>& roots) {
  std::vector<Expr> order;
  std::unordered_set<const Expr::Node*> seen;
  const auto visit = [&](const auto& self, const Expr& expr) -> void {
    if (!seen.insert(expr.node()).second) return;
    for (const Expr& operand : expr->operands) self(self, operand);
    order.push_back(expr);
  };
  for (const Expr& root : roots) visit(visit, root);
  return order;
}

Expr apply(Op op, const Expr& a) { return {op, {a}}; }
Expr apply(Op op, const Expr& a, const Expr& b) { return {op, {a, b}}; }
Expr operator+(const Expr& a, const Expr& b) { return apply(Op::add, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return apply(Op::sub, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return apply(Op::mul, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return apply(Op::div, a, b); }
Expr operator-(const Expr& a) { return apply(Op::neg, a); }
Expr operator<(const Expr& a, const Expr& b) { return apply(Op::lt, a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return apply(Op::le, a, b); }
Expr operator>(const Expr& a, const Expr& b) { return apply(Op::gt, a, b); }
Expr operator>=(const Expr& a, const Expr& b) { return apply(Op::ge, a, b); }

Expr min(const Expr& a, const Expr& b, bool propagate_nan) {
  return apply(propagate_nan ? Op::min_or_nan : Op::min, a, b);
}

Expr max(const Expr& a, const Expr& b, bool propagate_nan) {
  return apply(propagate_nan ? Op::max_or_nan : Op::max, a, b);
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return {Op::select, {condition, if_true, if_false}};
}

}  // namespace zdnn
