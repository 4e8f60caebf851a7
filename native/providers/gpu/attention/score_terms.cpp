#include "providers/gpu/attention/score_terms.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace zdnn::gpu {
namespace {

constexpr double kMostParts = 4096;

bool is_same(const Expr& a, const Expr& b) {
  return a.node() == b.node() ||
         (a->op == b->op && a->tensor.same_view(b->tensor) && a->value == b->value && a->axis == b->axis &&
          a->type == b->type &&
          std::equal(a->operands.begin(), a->operands.end(), b->operands.begin(), is_same));
}

bool is_whole_number(const Expr& expr) {
  if (expr->op == Op::load) return !is_floating(expr->tensor.type());
  if (expr->op == Op::constant) return expr->value == std::trunc(expr->value);
  const bool keeps_whole = expr->op == Op::add || expr->op == Op::sub || expr->op == Op::cast;
  return expr->op == Op::index ||
         (keeps_whole && std::all_of(expr->operands.begin(), expr->operands.end(), is_whole_number));
}

Expr times(const Expr& a, const Expr& b) {
  if (a->op == Op::constant && b->op == Op::constant) return a->value * b->value;
  return is_constant(a, 1) ? b : a * b;
}

Expr plus(const Expr& a, const Expr& b, int sign) {
  if (a->op == Op::constant && b->op == Op::constant) return a->value + sign * b->value;
  if (sign < 0) return a - b;
  return is_constant(a, 0) ? b : a + b;
}

}  // namespace

void expect(bool holds, const char* reason) {
  if (!holds) throw Declined{reason};
}

bool is_constant(const Expr& expr, double value) { return expr->op == Op::constant && expr->value == value; }

bool have_same_test(const MaskEdge& a, const MaskEdge& b) {
  return a.query_sign == b.query_sign && a.key_sign == b.key_sign && a.keeps_limit == b.keeps_limit &&
         is_same(a.limit, b.limit);
}

MaskEdge edge_of_lengths(const Tensor& lengths, int axis) { return {axis == 2, axis == 3, false, lengths}; }

Dims extent_of(const Expr& expr, const Dims& scores) {
  Dims extent = Dims::filled(4, 1);
  for (const Expr& part : in_evaluation_order({expr})) {
    if (part->op == Op::index) extent[part->axis] = scores[part->axis];
    if (part->op != Op::load || part->tensor.layout.count() == 1) continue;
    for (int axis = 0; axis < 4; ++axis) extent[axis] = std::max(extent[axis], part->tensor.dims()[axis]);
  }
  return extent;
}

ScoreTerms::ScoreTerms(const Scores& scores, const std::vector<Expr>& roots) : scores_(scores) {
  std::unordered_map<const Expr::Node*, double> sizes;
  for (const Expr& part : in_evaluation_order(roots)) {
    double size = 1;
    for (const Expr& operand : part->operands) size += sizes[operand.node()];
    expect(size <= kMostParts, "its scores' expression is too long");
    sizes[part.node()] = size;
  }
}

bool ScoreTerms::is_stored(const Expr& expr) const {
  const auto is_loaded = [&](const auto& leaf) { return leaf.stand_in.buffer == expr->tensor.buffer; };
  return expr->op != Op::result &&
         std::none_of(scores_.products().begin(), scores_.products().end(), is_loaded) &&
         std::none_of(scores_.randoms().begin(), scores_.randoms().end(), is_loaded) &&
         std::all_of(expr->operands.begin(), expr->operands.end(),
                     [this](const Expr& operand) { return is_stored(operand); });
}

bool ScoreTerms::is_for_each_batch(const Expr& expr) const {
  // An index counts even along an axis of size 1.
  return is_stored(expr) && extent_of(expr, {scores_.dims()[0], 2, 2, 2}).from(1).product() == 1;
}

// Moves the terms of sign * expr that are indices to the left of the edge's comparison, and the rest to the
// right.
void ScoreTerms::add_terms(const Expr& expr, int sign, MaskEdge& edge) const {
  if (expr->op == Op::cast && size_of(expr->type) >= 4 &&
      (is_floating(expr->type) || is_whole_number(expr))) {
    add_terms(expr->operands[0], sign, edge);
  } else if (is_for_each_batch(expr)) {
    edge.limit = plus(edge.limit, expr, -sign);
  } else if (expr->op == Op::index && expr->axis >= 2) {
    (expr->axis == 2 ? edge.query_sign : edge.key_sign) += sign;
  } else {
    expect(expr->op == Op::add || expr->op == Op::sub, "its mask compares more than sums of positions");
    add_terms(expr->operands[0], sign, edge);
    add_terms(expr->operands[1], expr->op == Op::add ? sign : -sign, edge);
  }
}

std::vector<MaskEdge> ScoreTerms::edges_of(const Expr& condition) const {
  const Op op = condition->op;
  if (op == Op::logical_and) {
    std::vector<MaskEdge> edges = edges_of(condition->operands[0]);
    for (const MaskEdge& edge : edges_of(condition->operands[1])) edges.push_back(edge);
    return edges;
  }
  expect(op >= Op::lt && op <= Op::ge, "its mask is not a band or padding");
  const int sign = op == Op::lt || op == Op::le ? 1 : -1;
  MaskEdge edge{0, 0, op == Op::le || op == Op::ge, 0.0};
  add_terms(condition->operands[0], sign, edge);
  add_terms(condition->operands[1], -sign, edge);
  expect(std::abs(edge.query_sign) <= 1 && std::abs(edge.key_sign) <= 1, "its mask has a slanted edge");
  return {edge};
}

Factors ScoreTerms::factors_of(const Expr& expr) const {
  Factors factors;
  add_factors(expr, factors);
  return factors;
}

void ScoreTerms::add_factors(const Expr& expr, Factors& factors) const {
  const std::vector<Expr>& operands = expr->operands;
  const std::vector<Scores::Random>& randoms = scores_.randoms();
  const auto random = std::find_if(randoms.begin(), randoms.end(), [&](const Scores::Random& candidate) {
    return candidate.stand_in.buffer == expr->tensor.buffer;
  });
  if (is_for_each_batch(expr)) {
    factors.scalar = times(factors.scalar, expr);
  } else if (expr->op == Op::mul) {
    for (const Expr& operand : operands) add_factors(operand, factors);
  } else if (expr->op == Op::div && is_for_each_batch(operands[1])) {
    add_factors(operands[0], factors);
    factors.scalar = factors.scalar / operands[1];
  } else if (expr->op == Op::cast && is_floating(expr->type) && size_of(expr->type) >= 2) {
    add_factors(operands[0], factors);  // The kernels round where they must, and nowhere else.
  } else if (expr->op == Op::select && is_constant(operands[2], 0)) {
    for (const MaskEdge& edge : edges_of(operands[0])) factors.gates.push_back(edge);
    add_factors(operands[1], factors);
  } else if (random != randoms.end()) {
    const Distribution& distribution = random->tensor.distribution;
    expect(!factors.random && distribution.kind == Distribution::bernoulli &&
               static_cast<float>(distribution.first) > 0,
           "its random factors are not one dropout mask");
    factors.random = &*random;
  } else {
    factors.others.push_back(expr);
  }
}

const Scores::Product& ScoreTerms::product_in(const Factors& factors) const {
  const std::vector<Scores::Product>& products = scores_.products();
  const auto product = std::find_if(products.begin(), products.end(), [&](const Scores::Product& candidate) {
    return factors.others.size() == 1 && candidate.stand_in.buffer == factors.others[0]->tensor.buffer;
  });
  expect(product != products.end(), "it does more to a product than scale it, add to it and mask it");
  for (const MaskEdge& gate : factors.gates) {
    expect(have_same_test(gate, edge_of_lengths(product->queries.lengths, 2)) ||
               have_same_test(gate, edge_of_lengths(product->keys.lengths, 3)),
           "it masks a product before scaling it");
  }
  return *product;
}

}  // namespace zdnn::gpu
