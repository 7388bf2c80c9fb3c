// Error and Bessel functions. Errors are the worst measured, in f32 and f64, with or without a fused
// multiply-add.
#pragma once

#include <cstdint>

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/math/special_fits.h"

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

// All x; 2.4 ULP.
template <class V>
PRIM_INLINE V erfinv(V x) {
  const V depth = -log((1 - x) * (1 + x));
  const V near = x * fit::erfinv_near(depth);
  const auto is_far = depth > 5;
  if (!any(is_far)) return near;
  return select(is_far, x * select(depth < infinity, fit::erfinv_far(sqrt(depth) - 4), depth), near);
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

// I1'(x) = I0(x) - I1(x) / x, for all x.
template <class V>
PRIM_INLINE V bessel_i1_slope(V x) {
  const V near = fit::i0_near(x * x) - fit::i1_near(x * x);
  const auto is_far = abs(x) > 10;
  if (!any(is_far)) return near;
  const V a = at_most(abs(x), V(exp_limit<V>));
  const V t = 1 / a;
  return select(is_far, times(scaled_exp(a), mul_add(fit::i1_far(t), -t, fit::i0_far(t)) * sqrt(t)), near);
}

// An order from 2 up, for all x. The power series has only positive terms. Beyond its reach the recurrence
// from I0 and I1 loses e^(order^2 / x), which is less than the condition number, about |x|.
template <class V>
PRIM_INLINE V higher_bessel_i(int64_t order, V x) {
  const int64_t reach = order < 3 ? 10 : 4 * order;
  const V half = abs(x) * 0.5, square = half * half;
  V result = 1;
  for (int64_t k = is_f32<V> ? reach * 3 / 4 + 8 : reach + 12; k > 0; --k)
    result = mul_add(square * (1 / static_cast<double>(k * (k + order))), result, 1);
  for (int64_t k = order; k > 0; --k) result = result * (half / static_cast<double>(k));
  if (const auto is_far = abs(x) > static_cast<double>(reach); any(is_far)) {
    const V a = at_most(abs(x), V(exp_limit<V>));
    const V t = 1 / a;
    Pair<V> orders{fit::i0_far(t), fit::i1_far(t)};
    for (int64_t k = 1; k < order; ++k)
      orders = {orders.second, mul_add(t * static_cast<double>(-2 * k), orders.second, orders.first)};
    result = select(is_far, times(scaled_exp(a), orders.second * sqrt(t)), result);
  }
  return order % 2 == 0 ? result : copysign(result, x);
}

}  // namespace prim::lane
