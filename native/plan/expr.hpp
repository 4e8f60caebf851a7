// Elementwise expressions over tensors: builder.map(y, max(x * scale + bias, 0.0)).
//
// A tensor has the rank of the destination or a single element, and dimensions of size 1 broadcast.
// Arithmetic is in float, or in double when a tensor needs it. A shared subexpression is computed once for
// each element; one that is much smaller than the destination is better mapped into a temporary first.
#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "plan/operators.hpp"
#include "plan/tensor.hpp"

namespace zdnn {

class Expr {
 public:
  struct Node {
    Op op;
    std::vector<Expr> operands = {};
    Tensor tensor = {};             // load
    double value = 0;               // constant
    int axis = 0;                   // index
    DataType type = DataType::f32;  // cast
  };

  Expr(const Tensor& tensor);
  Expr(double constant);
  Expr(Op op, std::vector<Expr> operands);
  static Expr index(int axis);
  static Expr result();

  const Node* operator->() const { return node_.get(); }
  const Node* node() const { return node_.get(); }

  Expr cast(DataType type) const;
  // This tail with `value` in the place of Expr::result().
  Expr with_result(const Expr& value) const;
  bool uses_result() const;
  // The same values for `count` positions of the destination along `axis`, starting at `first`.
  Expr sliced(int axis, int64_t first, int64_t count) const;

 private:
  explicit Expr(Node node);
  // `replace` gives a leaf's replacement, or nothing to keep it.
  Expr with_leaves(FunctionRef<std::optional<Expr>(const Expr&)> replace) const;

  std::shared_ptr<const Node> node_;
};

// Every node below the roots once, operands first.
std::vector<Expr> in_evaluation_order(const std::vector<Expr>& roots);

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr apply(Op op, const Expr& a);
Expr apply(Op op, const Expr& a, const Expr& b);
Expr min(const Expr& a, const Expr& b, bool propagate_nan = false);
Expr max(const Expr& a, const Expr& b, bool propagate_nan = false);
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

// Where an operation's result goes, and the tail that it passes through on the way.
struct Output {
  Output(const Tensor& tensor, const Expr& tail = Expr::result()) : tensor(tensor), tail(tail) {}

  bool is_plain() const { return tail->op == Op::result; }
  // The same destination for an operation whose result is `inner`, itself a tail.
  Output after(const Expr& inner) const { return {tensor, tail.with_result(inner)}; }

  Output sliced(int axis, int64_t first, int64_t count) const {
    return {tensor.sliced(axis, first, count), tail.sliced(axis, first, count)};
  }

  Tensor tensor;
  Expr tail;
};

}  // namespace zdnn
