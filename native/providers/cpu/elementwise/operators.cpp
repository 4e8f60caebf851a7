#include "providers/cpu/elementwise/operators.hpp"

#include "base/simd/math.hpp"
#include "base/simd/vectorize.hpp"
#include "base/status.hpp"

namespace zdnn {

template <class T>
void apply_operator(Op op, T* y, const T* a, const T* b, const T* c, int64_t count) {
  const auto each = [=](auto element) {
    vectorized([=](auto) {
      const int64_t n = count;
#pragma GCC ivdep
      for (int64_t i = 0; i < n; ++i) y[i] = element(i);
    });
  };
  const auto unary = [=](auto f) { each([=](int64_t i) -> T { return f(a[i]); }); };
  const auto binary = [=](auto f) { each([=](int64_t i) -> T { return f(a[i], b[i]); }); };
  const auto test = [=](auto f) { each([=](int64_t i) { return f(a[i], b[i]) ? T(1) : T(0); }); };

  switch (op) {
    case Op::neg: return unary([](T x) { return -x; });
    case Op::abs: return unary([](T x) { return std::fabs(x); });
    case Op::sqrt: return unary([](T x) { return std::sqrt(x); });
    case Op::exp: return unary([](T x) { return math::exp(x); });
    case Op::expm1: return unary([](T x) { return math::expm1(x); });
    case Op::log: return unary([](T x) { return math::log(x); });
    case Op::log1p: return unary([](T x) { return math::log1p(x); });
    case Op::tanh: return unary([](T x) { return math::tanh(x); });
    case Op::sigmoid: return unary([](T x) { return math::sigmoid(x); });
    case Op::erf: return unary([](T x) { return math::erf(x); });
    case Op::gelu: return unary([](T x) { return T(0.5) * x * math::erfc(-x * T(M_SQRT1_2)); });
    case Op::gelu_tanh:  // (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its precision for negative u.
      return unary(
          [](T x) { return x * math::sigmoid(T(M_2_SQRTPI * M_SQRT2) * (x + T(0.044715) * x * x * x)); });
    case Op::sin: return unary([](T x) { return std::sin(x); });
    case Op::cos: return unary([](T x) { return std::cos(x); });
    case Op::tan: return unary([](T x) { return std::tan(x); });
    case Op::floor: return unary([](T x) { return std::floor(x); });
    case Op::ceil: return unary([](T x) { return std::ceil(x); });
    case Op::trunc: return unary([](T x) { return std::trunc(x); });
    case Op::logical_not: return unary([](T x) { return x == 0 ? T(1) : T(0); });
    case Op::add: return binary([](T p, T q) { return p + q; });
    case Op::sub: return binary([](T p, T q) { return p - q; });
    case Op::mul: return binary([](T p, T q) { return p * q; });
    case Op::div: return binary([](T p, T q) { return p / q; });
    case Op::mod: return binary([](T p, T q) { return std::fmod(p, q); });
    case Op::pow: return binary([](T p, T q) { return std::pow(p, q); });
    case Op::atan2: return binary([](T p, T q) { return std::atan2(p, q); });
    case Op::min: return binary([](T p, T q) { return math::min_number(p, q); });
    case Op::max: return binary([](T p, T q) { return math::max_number(p, q); });
    case Op::min_or_nan: return binary([](T p, T q) { return math::min_or_nan(p, q); });
    case Op::max_or_nan: return binary([](T p, T q) { return math::max_or_nan(p, q); });
    case Op::eq: return test([](T p, T q) { return p == q; });
    case Op::ne: return test([](T p, T q) { return p != q; });
    case Op::lt: return test([](T p, T q) { return p < q; });
    case Op::le: return test([](T p, T q) { return p <= q; });
    case Op::gt: return test([](T p, T q) { return p > q; });
    case Op::ge: return test([](T p, T q) { return p >= q; });
    case Op::logical_and: return test([](T p, T q) { return (p != 0) & (q != 0); });
    case Op::logical_or: return test([](T p, T q) { return (p != 0) | (q != 0); });
    case Op::select:
      return each([=](int64_t i) {
        const T yes = b[i], no = c[i];
        return a[i] != 0 ? yes : no;
      });
    default: ZDNN_ASSERT(!"an arithmetic operator");
  }
}

template void apply_operator(Op, float*, const float*, const float*, const float*, int64_t);
template void apply_operator(Op, double*, const double*, const double*, const double*, int64_t);

}  // namespace zdnn
