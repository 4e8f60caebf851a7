#include "providers/onednn/device_operators.hpp"

#include <algorithm>
#include <cmath>

#include "base/status.hpp"
#include "providers/cpu/elementwise/operators.hpp"

namespace zdnn {
namespace {

constexpr auto kAdd = dnnl_binary_add, kSub = dnnl_binary_sub, kMul = dnnl_binary_mul, kDiv = dnnl_binary_div;

class Operators {
 public:
  explicit Operators(Chains& chains) : c_(chains) {}

  Chain unary(Op op, const Chain& x) {
    switch (op) {
      case Op::neg: return c_.linear(x, -1);
      case Op::abs: return abs(x);
      case Op::sqrt: return c_.unary(x, dnnl_eltwise_sqrt);
      case Op::exp: return c_.unary(x, dnnl_eltwise_exp);
      case Op::expm1: return expm1(c_.shared(x));
      case Op::log: return c_.unary(x, dnnl_eltwise_log);
      case Op::log1p: return log1p(c_.shared(x));
      case Op::tanh: return c_.unary(x, dnnl_eltwise_tanh);
      case Op::sigmoid: return sigmoid(x);
      case Op::erf: return erf(c_.shared(x));
      case Op::gelu: return c_.unary(x, dnnl_eltwise_gelu_erf);
      case Op::gelu_tanh: return gelu_tanh(x);
      case Op::floor: return floor(c_.shared(x));
      case Op::ceil: return ceil(x);
      case Op::trunc: return trunc(c_.shared(x));
      default: ZDNN_ASSERT(op == Op::logical_not); return compare(dnnl_binary_eq, x, 0);
    }
  }

  Chain binary(Op op, const Chain& a, const Chain& b) {
    switch (op) {
      case Op::add: return c_.binary(kAdd, a, b);
      case Op::sub: return c_.binary(kSub, a, b);
      case Op::mul: return c_.binary(kMul, a, b);
      case Op::div: return c_.binary(kDiv, a, b);
      case Op::pow: return c_.unary(a, dnnl_eltwise_pow, 1, *b.constant);
      case Op::min:
      case Op::min_or_nan: return extreme(a, b, dnnl_binary_lt, op == Op::min_or_nan);
      case Op::max:
      case Op::max_or_nan: return extreme(a, b, dnnl_binary_gt, op == Op::max_or_nan);
      case Op::eq: return c_.binary(dnnl_binary_eq, a, b);
      case Op::ne: return c_.binary(dnnl_binary_ne, a, b);
      case Op::lt: return c_.binary(dnnl_binary_lt, a, b);
      case Op::le: return c_.binary(dnnl_binary_le, a, b);
      case Op::gt: return c_.binary(dnnl_binary_gt, a, b);
      case Op::ge: return c_.binary(dnnl_binary_ge, a, b);
      case Op::logical_and: return c_.binary(kMul, c_.truth(a), c_.truth(b));
      default: ZDNN_ASSERT(op == Op::logical_or); return either(c_.truth(a), c_.truth(b));
    }
  }

 private:
  // Functions that use their argument twice are given it shared.

  Chain compare(dnnl_alg_kind_t test, const Chain& x, float limit) {
    return c_.binary(test, x, c_.constant(limit));
  }

  Chain either(const Chain& a, const Chain& b) {
    Chain result = c_.unary(c_.binary(kAdd, a, b), dnnl_eltwise_clip, 0, 1);
    result.is_truth = true;
    return result;
  }

  // oneDNN's turns 0 into -0, which adding 0 undoes.
  Chain abs(const Chain& x) { return c_.linear(c_.unary(x, dnnl_eltwise_abs), 1, 0); }

  // The operand that `wins` over the other.
  Chain extreme(Chain a, Chain b, dnnl_alg_kind_t wins, bool keeps_nan) {
    if (a.constant) std::swap(a, b);
    if (b.constant && std::isnan(*b.constant)) return keeps_nan ? b : a;
    if (b.constant && wins == dnnl_binary_gt) return at_least(a, *b.constant, keeps_nan);
    if (b.constant) return c_.linear(at_least(c_.linear(a, -1), -*b.constant, keeps_nan), -1);
    a = c_.shared(a);
    b = c_.shared(b);
    const Chain& decisive = keeps_nan ? a : b;
    return c_.select(either(c_.binary(wins, a, b), c_.binary(dnnl_binary_ne, decisive, decisive)), a, b);
  }

  // Clipping replaces NaN by the limit.
  Chain at_least(Chain x, float limit, bool keeps_nan) {
    if (keeps_nan) x = c_.shared(x);
    const Chain clipped = c_.unary(x, dnnl_eltwise_clip, limit, INFINITY);
    return keeps_nan ? c_.larger_or_second(clipped, x) : clipped;
  }

  // The CPU's logistic function gives 0 for NaN.
  Chain sigmoid(const Chain& x) {
    if (c_.on_gpu()) return c_.unary(x, dnnl_eltwise_logistic);
    return c_.unary(c_.linear(c_.unary(c_.linear(x, -1), dnnl_eltwise_exp), 1, 1), dnnl_eltwise_pow, 1, -1);
  }

  // The CPU's adds 1 to a tanh, which loses the digits of small results.
  Chain gelu_tanh(Chain x) {
    if (c_.on_gpu()) return c_.unary(x, dnnl_eltwise_gelu_tanh);
    x = c_.shared(x);
    constexpr float kScale = M_2_SQRTPI * M_SQRT2;
    const Chain inner = c_.binary(kMul, c_.linear(c_.binary(kMul, x, x), kScale * 0.044715f, kScale), x);
    return c_.binary(kMul, sigmoid(inner), x);
  }

  // ELU is expm1 below 0, and expm1(x) = -exp(x) expm1(-x).
  Chain expm1(const Chain& x) {
    const Chain below = c_.unary(c_.linear(abs(x), -1), dnnl_eltwise_elu, 1);
    const Chain factor = c_.linear(c_.unary(x, dnnl_eltwise_exp), -1);
    return c_.binary(kMul, c_.select(compare(dnnl_binary_gt, x, 0), factor, c_.constant(1)), below);
  }

  // The quotient undoes the rounding of 1 + x.
  Chain log1p(const Chain& x) {
    const Chain u = c_.shared(c_.linear(x, 1, 1));
    const Chain corrected =
        c_.binary(kMul, c_.unary(u, dnnl_eltwise_log), c_.binary(kDiv, x, c_.linear(u, 1, -1)));
    return c_.select(either(compare(dnnl_binary_eq, u, 1), compare(dnnl_binary_eq, u, INFINITY)), x,
                     corrected);
  }

  // From gelu(t) = t (1 + erf(t / sqrt(2))) / 2; near 0, where that cancels, from the Taylor series.
  Chain erf(const Chain& x) {
    const Chain t = c_.shared(c_.linear(c_.unary(x, dnnl_eltwise_clip, -6, 6), M_SQRT2));
    const Chain far = c_.linear(c_.binary(kDiv, c_.unary(t, dnnl_eltwise_gelu_erf), t), 2, -1);
    const Chain square = c_.shared(c_.binary(kMul, x, x));
    Chain series = c_.linear(square, 1.f / 9360, -1.f / 1320);
    for (const float term : {1.f / 216, -1.f / 42, 1.f / 10, -1.f / 3, 1.f}) {
      series = c_.linear(c_.binary(kMul, series, square), 1, term);
    }
    return c_.select(compare(dnnl_binary_ge, square, 0.36f), far,
                     c_.linear(c_.binary(kMul, series, x), M_2_SQRTPI));
  }

  Chain floor(const Chain& x) {
    const Chain nearest = c_.shared(c_.unary(x, dnnl_eltwise_round));
    return c_.binary(kSub, nearest, c_.binary(dnnl_binary_lt, x, nearest));
  }

  Chain ceil(const Chain& x) { return c_.linear(floor(c_.shared(c_.linear(x, -1))), -1); }

  Chain trunc(const Chain& x) { return c_.select(compare(dnnl_binary_lt, x, 0), ceil(x), floor(x)); }

  Chains& c_;
};

}  // namespace

bool has_device_operator(Op op, bool constant_second) {
  if (op == Op::pow) return constant_second;
  return op != Op::sin && op != Op::cos && op != Op::tan && op != Op::mod && op != Op::atan2;
}

Chain device_operator(Chains& chains, Op op, const std::vector<Chain>& operands) {
  if (std::all_of(operands.begin(), operands.end(), [](const Chain& value) { return value.constant; })) {
    float result, values[3] = {};
    for (size_t i = 0; i < operands.size(); ++i) values[i] = *operands[i].constant;
    apply_operator(op, &result, &values[0], &values[1], &values[2], 1);
    return chains.constant(result);
  }
  if (op == Op::select) return chains.select(operands[0], operands[1], operands[2]);
  Operators operators(chains);
  return operands.size() == 1 ? operators.unary(op, operands[0])
                              : operators.binary(op, operands[0], operands[1]);
}

}  // namespace zdnn
