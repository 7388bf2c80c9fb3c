// Powers. Errors are the worst measured, in f32 and f64, with or without a fused multiply-add.
#pragma once

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/math/remainder.h"

namespace prim::lane {

// 2^x, with the significand in [0.7, 1.42].
template <class V>
PRIM_INLINE Scaled<V> scaled_exp2(V x) {
  constexpr double limit = exp_limit<V> * std::numbers::log2e;
  const V bounded = clamp(x, -limit, limit);
  const V n = round_product(bounded, 1);
  return {exp_near_zero((bounded - n) * std::numbers::ln2), n};
}

// a + b, and what rounding took from it, where a is 0 or has the greater exponent.
template <class V>
PRIM_INLINE Pair<V> ordered_sum(V a, V b) {
  const V sum = a + b;
  return {sum, a - sum + b};
}

// log(a) as a sum of two numbers, good to about 6 more bits than one holds. The second means nothing unless
// the first is finite.
template <class V>
PRIM_INLINE Pair<V> extended_log(V a) {
  // log(m) = 2 atanh(s), where s = (m - 1) / (m + 1).
  const Scaled<V> parts = split(a);
  const Pair<V> below = ordered_sum(V(1), parts.significand);
  const V above = parts.significand - 1, inverse = 1 / below.first;
  const V s = above * inverse, square = s * s;
  const V twice_lost = 2 * inverse * mul_add(-s, below.second, minus_product(above, s, below.first));
  const V tail = mul_add(fit::atanh_tail(square) * square, s, mul_add(twice_lost, square, twice_lost));
  const Pair<V> head = ordered_sum(parts.exponent * ln2_high<V>, 2 * s);
  const V rest = mul_add(parts.exponent, ln2_low<V>, head.second) + tail;
  return ordered_sum(head.first, select(abs(head.first) < infinity, rest, V(0)));
}

// exp(x + residue), rounded so nearly right that a result which the type can hold comes out exactly.
template <class V>
PRIM_INLINE V careful_exp(V x, V residue) {
  const V bounded = clamp(x, -exp_limit<V>, exp_limit<V>);
  const V n = round_product(bounded, std::numbers::log2e);
  const Pair<V> r = ordered_sum(mul_add(n, -ln2_high<V>, bounded),
                                mul_add(n, -ln2_low<V>, select(bounded == x, residue, V(0))));
  const Pair<V> linear = ordered_sum(V(1), r.first);
  const V lost = mul_add(r.second, linear.first, linear.second);
  return scale(linear.first + mul_add(fit::expm1_tail(r.first), r.first * r.first, lost), n);
}

// All a and b, with C's special values; 2.6 ULP in f32 and 5.7 in f64.
template <class V>
PRIM_INLINE V pow(V a, V b) {
  const Pair<V> logarithm = extended_log(abs(a));
  // For an infinite or enormous b, too, any power of 1 is 1.
  const V exponent = select(abs(a) == 1, V(0), b);
  const V size = careful_exp(exponent * logarithm.first,
                             mul_add(exponent, logarithm.second, product_error(exponent, logarithm.first)));
  const auto whole = floor(b) == b;
  const V result = select(whole & (floor(b * 0.5) < b * 0.5), copysign(size, a), size);
  const auto undefined = (a < 0) & (a > -infinity) & !whole;
  return select(b == 0, V(1), select(undefined, V(not_a_number), result));
}

}  // namespace prim::lane
