// log gamma and its derivatives. Each takes all x, and is within 4 ULP plus the condition number. The roots
// above 0 are factored out; near those below 0 the error is absolute.
#pragma once

#include "prim/kernels/math/special_fits.h"
#include "prim/kernels/math/trigonometric.h"

namespace prim::lane {

template <class V>
PRIM_INLINE V lgamma(V x) {
  constexpr double at_one_and_a_half = 0.4831289505409809;  // of lgamma(x) / ((x - 1) (x - 2))
  constexpr double stirling_constant = 0.4189385332046727;  // (log(2 pi) - 1) / 2
  const V a = abs(x), logarithm = log(a);
  const auto small = a < 0.5, large = a > 4;
  // Up to 4 the roots at 1 and 2 are factored out. Around 0, lgamma(x) = lgamma(x + 1) - log |x|.
  const V s = select(small, x + 1, a);
  const V roots = select(small, x, a - 2) * (select(small, x, a) - 1);
  const Pair<V> bend = fit::lgamma_bend(s);
  const V quotient = select(large, V(1), bend.first) / select(large, a, bend.second);
  const V middle =
      mul_add(roots, mul_add(quotient, s - 1.5, at_one_and_a_half), select(small, -logarithm, V(0)));
  const V stirling = mul_add(a - 0.5, logarithm - 1,
                             mul_add(fit::stirling_tail(quotient * quotient), quotient, stirling_constant));
  V result = select(large, stirling, middle);

  const auto reflected = x <= -0.5;
  if (!any(reflected)) return result;
  const V offset = abs(half_turns(a).offset);
  const V mirrored =
      -log(a * mul_add(fit::sinc_tail(offset * offset) * (offset * offset), offset, offset)) - result;
  result = select(reflected, select(offset > 0, mirrored, V(infinity)), result);
  // Between these two poles the value stays so near 0 that reflection would cancel.
  const auto between = (x > -3) & (x < -2);
  if (!any(between)) return result;
  const V d = x + 2.5;
  const V poles = select(abs(d) < 0.25, log1p_near_zero(-4 * d * d), log(-4 * (x + 2) * (x + 3)));
  return select(between, fit::lgamma_between(d) - poles, result);
}

// pi r cot(pi r) for |r| <= 1/2.
template <class V>
PRIM_INLINE V cotangent_times_angle(V r) {
  return mul_add(fit::cot_tail(r * r), r * r, 1);
}

// Beyond this the rational fits have reached their limits, and are still finite.
template <class V>
inline constexpr double rational_limit = 2 / FormatOf<V>::epsilon;

template <class V>
PRIM_INLINE V digamma(V x) {
  constexpr double root_high = is_f32<V> ? 0x1.762d86p+0 : 0x1.762d86356be3fp+0;
  constexpr double root_low = is_f32<V> ? 1.243815e-08 : 9.549995429965697e-17;
  const auto negative = x < 0;
  const V s = select(negative, 1 - x, x), bounded = at_most(s, V(rational_limit<V>));
  // Both terms vanish at the root, and have one sign.
  const Pair<V> rest = fit::digamma_rest(bounded);
  const V pole = (bounded - root_high - root_low) * mul_add(rest.second, std::numbers::ln2, rest.first) /
                 (bounded * rest.second);
  const V result = quick_log1p((s - root_high - root_low) * 0.5) + pole;
  if (!any(negative)) return result;
  const V r = half_turns(-x).offset;
  return select(negative, select(r == 0, V(not_a_number), result + cotangent_times_angle(r) / r), result);
}

template <class V>
PRIM_INLINE V trigamma(V x) {
  const V a = abs(x), inverse = 1 / a;
  const Pair<V> rest = fit::trigamma_rest(at_most(a, V(rational_limit<V>)));
  const V beyond = 1 - rest.first / rest.second;  // a trigamma(a + 1)
  const V result = inverse * (inverse + beyond);
  const auto negative = x < 0;
  if (!any(negative)) return result;
  const V r = half_turns(a).offset, cotangent = cotangent_times_angle(r) / r;
  const V smooth = std::numbers::pi * std::numbers::pi - at_most(inverse, V(rational_limit<V>)) * beyond;
  return select(negative, mul_add(cotangent, cotangent, smooth), result);
}

// Polygamma of an order n from 2 to 20, which is n! zeta(n + 1, x) but for its sign.
class HigherPolygamma {
 public:
  static constexpr int highest_order = 20;

  explicit HigherPolygamma(int order) : order_(order) {
    constexpr double bernoulli[tail_terms] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                              5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
    for (int k = 1; k < order; ++k) lower_factorial_ *= k;
    double factor = 1;
    for (int k = 0; k < tail_terms; ++k) {
      factor *= (2.0 * k + order) * (2 * k + order + 1) / ((2 * k + 1) * (2 * k + 2));
      tail_[k] = factor * bernoulli[k];
    }
    // If c = cot(pi x), then c' = -pi (1 + c^2).
    cotangent_[1] = std::numbers::pi;
    for (int k = 1; k <= order; ++k) {
      for (int power = (k + 1) % 2; power <= k + 1; power += 2) {
        cotangent_[power] = std::numbers::pi * ((power + 1) * cotangent_[power + 1] +
                                                (power > 1 ? (power - 1) * cotangent_[power - 1] : 0));
      }
    }
  }

  template <class V>
  PRIM_INLINE V at(V x) const {
    const bool even = order_ % 2 == 0;
    // Around -1/2 the first two terms of zeta are equal, and their errors would show.
    const auto reflected = x < -0.42;
    V result = zeta(select(reflected, 1 - x, x));
    if (any(reflected)) {
      const V r = half_turns(-x).offset, rest = 0.5 - abs(r);
      const V cotangent = rest * sinc_near_zero(rest) / (r * sinc_near_zero(r));
      V poles = cotangent_[order_ + 1];
      for (int power = order_ - 1; power >= 0; power -= 2)
        poles = mul_add(poles, cotangent * cotangent, cotangent_[power]);
      result = select(reflected, even ? result - poles * cotangent : poles - result, result);
      result = select(reflected & (r == 0), V(infinity), result);
    }
    return even ? -result : result;
  }

 private:
  static constexpr int tail_terms = 8;

  // A rounded reciprocal would err as many times over as it is used.
  template <class V>
  static PRIM_INLINE V over_power(V numerator, V x, int exponent) {
    for (int i = 0; i < exponent; ++i) numerator = numerator / x;
    return numerator;
  }

  // n! zeta(n + 1, x) for x > -1: a few terms, and Euler and Maclaurin's series for the rest. The first two
  // terms and that tail are the parts that may be large.
  template <class V>
  PRIM_INLINE V zeta(V x) const {
    constexpr int near_terms = is_f32<V> ? 5 : 11, far_terms = is_f32<V> ? 4 : tail_terms;
    const V far = x + near_terms, inverse = 1 / far, factorial = lower_factorial_ * order_;
    V series = tail_[far_terms - 1];
    for (int k = far_terms - 2; k >= 0; --k) series = mul_add(series, inverse * inverse, tail_[k]);
    series = mul_add(mul_add(series, inverse, 0.5 * order_), inverse, 1);
    const V tail = over_power(lower_factorial_ * series, far, order_);
    V small = 0;
    for (int k = near_terms - 1; k > 1; --k) {
      const V step = 1 / (x + k);
      V term = factorial * step;
      for (int i = 1; i < order_; ++i) term = term * step;
      small = mul_add(term, step, small);
    }
    const V first = over_power(factorial, x, order_ + 1), second = over_power(factorial, x + 1, order_ + 1);
    // The larger end is added last, and so meets only one rounding.
    return select(abs(first) > tail, small + tail + second + first, small + second + first + tail);
  }

  int order_;
  double lower_factorial_ = 1;  // (n - 1)!
  double tail_[tail_terms] = {};
  // By power of cot(pi x), the size of the terms of derivative n of pi cot(pi x). Successive derivatives have
  // alternate parities, and so share the list.
  double cotangent_[highest_order + 3] = {};
};

}  // namespace prim::lane
