// Logarithms. Errors are the worst measured, in f32 and f64, with or without a fused multiply-add.
#pragma once

#include <numbers>

#include "prim/kernels/math/fits.h"

namespace prim::lane {

// log1p on [-0.25, 0.5].
template <class V>
PRIM_INLINE V log1p_near_zero(V f) {
  if constexpr (is_f32<V>) {
    return mul_add(fit::log1p_tail(f), f * f, f);
  } else {
    // 2 atanh(s) needs a third of the terms, which pays for the division. Its first, 2s, is f - s f.
    const V s = f / (2 + f);
    return mul_add(s, mul_add(fit::atanh_tail(s * s), s * s, -f), f);
  }
}

// All x; 1.6 ULP.
template <class V>
PRIM_INLINE V log(V x) {
  const Scaled<V> parts = split(x);
  return mul_add(parts.exponent, std::numbers::ln2, log1p_near_zero(parts.significand - 1));
}

// All x; 2.5 ULP, and exact at powers of 2.
template <class V>
PRIM_INLINE V log2(V x) {
  const Scaled<V> parts = split(x);
  return mul_add(log1p_near_zero(parts.significand - 1), std::numbers::log2e, parts.exponent);
}

// All x; 2.2 ULP.
template <class V>
PRIM_INLINE V log10(V x) {
  // The first part of log10(2) is short enough for its product with the exponent to be exact.
  constexpr double high = 0x1.344p-2, low = 4.605038981195214e-06;
  const Scaled<V> parts = split(x);
  const V near = log1p_near_zero(parts.significand - 1);
  return mul_add(parts.exponent, high, mul_add(near, std::numbers::log10e, parts.exponent * low));
}

// All x; 1.7 ULP. What rounding took from 1 + x is put back to first order.
template <class V>
PRIM_INLINE V log1p(V x) {
  const V sum = 1 + x;
  const V lost = select((sum > 0) & (sum < infinity), (x - (sum - 1)) / sum, V(0));
  return copysign(log(sum) + lost, x);
}

// log(sum), where sum is 1 + x rounded. The rounding matters only near 1, where 2 - sum will do for 1 / sum.
template <class V>
PRIM_INLINE V log_of_sum(V sum, V x) {
  return log(sum) + select(sum < 2, (x - (sum - 1)) * (2 - sum), V(0));
}

// log1p with no division, for one more ULP and the sign of a zero.
template <class V>
PRIM_INLINE V quick_log1p(V x) {
  return log_of_sum(1 + x, x);
}

// log1p on [0, 1], with no division: above one half, 1 + x = 2 (1 + (x - 1) / 2) exactly.
template <class V>
PRIM_INLINE V log1p_of_fraction(V x) {
  const auto high = x > 0.5;
  const V near = log1p_near_zero(select(high, mul_add(x, 0.5, -0.5), x));
  return select(high, near + std::numbers::ln2, near);
}

}  // namespace prim::lane
