#include "plan/expr_rewrite.hpp"

#include <unordered_map>

namespace zdnn {

std::vector<Expr> rewritten(const std::vector<Expr>& roots, FunctionRef<Expr(const Expr&)> change) {
  std::unordered_map<const Expr::Node*, Expr> changed;
  const auto all_changed = [&](std::vector<Expr> parts) {
    for (Expr& part : parts) part = changed.at(part.node());
    return parts;
  };
  for (const Expr& part : in_evaluation_order(roots)) {
    const std::vector<Expr> operands = all_changed(part->operands);
    const Expr rebuilt = operands.empty()       ? part
                         : part->op == Op::cast ? operands[0].cast(part->type)
                                                : Expr(part->op, operands);
    changed.emplace(part.node(), change(rebuilt));
  }
  return all_changed(roots);
}

}  // namespace zdnn
