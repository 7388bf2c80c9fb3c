// Error and Bessel functions. Errors are the worst measured, in f32 and f64, with or without a fused
// multiply-add.
#pragma once

#include <cstdint>

#include "prim/kernels/math/exponential.h"

namespace prim::lane {

// The largest argument that gaussian() takes for a width of 1. erfc has vanished well before it.
template <class V>
inline constexpr double gaussian_limit = is_f32<V> ? 12 : 28;

// exp(-factor x^2), where the factor is a power of 2. Rounding the square would cost x^2 ULP.
template <class V>
PRIM_INLINE Scaled<V> gaussian(V x, double factor) {
  const V other = x * -factor;
  return scaled_exp(x * other, product_error(x, other));
}

// factor * Q(x) / exp(-x^2 / 2) for 0 <= x <= 40, Q being the normal distribution's tail. The leading term of
// its reciprocal is kept apart from the fit, which damps the fit's rounding.
template <class V>
PRIM_INLINE V scaled_normal_tail(V x, std::type_identity_t<V> factor) {
  constexpr double root_two_pi = 2.5066282746310007;
  const Pair<V> excess = fit::mills_excess(x);
  return factor * excess.second / mul_add(x * excess.second, root_two_pi, excess.first);
}

// erf for |x| <= 0.875.
template <class V>
PRIM_INLINE V erf_near_zero(V x) {
  return mul_add(fit::erf_tail(x * x), x, x);
}

// erfc(|x|).
template <class V>
PRIM_INLINE V erfc_of_magnitude(V x) {
  const V a = at_most(abs(x), V(gaussian_limit<V>));
  return times(gaussian(a, 1), scaled_normal_tail(a * std::numbers::sqrt2, 2));
}

// All x; 1.3 ULP.
template <class V>
PRIM_INLINE V erf(V x) {
  return select(abs(x) < 0.875, erf_near_zero(x), copysign(1 - erfc_of_magnitude(x), x));
}

// All x; 5.4 ULP, and at most 2.6 more than the condition number.
template <class V>
PRIM_INLINE V erfc(V x) {
  const V tail = erfc_of_magnitude(x);
  return select(abs(x) < 0.625, 1 - erf_near_zero(x), select(x < 0, 2 - tail, tail));
}

// I0 or I1 for all x; 6.2 ULP, reached near |x| = 9, where the condition number is 8.5.
template <int order, class V>
PRIM_INLINE V bessel_i(V x) {
  static_assert(order == 0 || order == 1);
  const V near = order == 0 ? fit::i0_near(x * x) : x * fit::i1_near(x * x);
  const auto is_far = abs(x) > 10;
  if (!any(is_far)) return near;
  const V a = at_most(abs(x), V(exp_limit<V>));
  const V t = 1 / a;
  const V far = times(scaled_exp(a), (order == 0 ? fit::i0_far(t) : fit::i1_far(t)) * sqrt(t));
  return select(is_far, order == 0 ? far : copysign(far, x), near);
}

// Any order, by the power series, in about |x| steps. Its terms are positive, so none cancels, and none
// overflows before the sum does. The error stays below the condition number, about max(order, |x|) ULP.
template <class V>
PRIM_INLINE V bessel_i_series(int64_t order, V x) {
  const V half = abs(x) * 0.5;
  V term = 1;
  for (int64_t k = 1; k <= order; ++k) term = term * (half / static_cast<double>(k));
  V sum = term;
  // A lane that has converged gains only terms too small to change it.
  for (int64_t k = 1; any(term > sum * (FormatOf<V>::epsilon / 8)); ++k) {
    term = term * (half * half / static_cast<double>(k * (k + order)));
    sum = sum + term;
  }
  return order % 2 == 0 ? sum : copysign(sum, x);
}

}  // namespace prim::lane
