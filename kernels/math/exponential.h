// exp and its relatives. Errors are the worst measured, in f32 and f64, with or without a fused multiply-add.
#pragma once

#include <numbers>

#include "prim/kernels/math/fits.h"

namespace prim::lane {

// Beyond this, exp times any ordinary factor is 0 or infinite; within it, scale() takes the exponent.
template <class V>
inline constexpr double exp_limit = is_f32<V> ? 170 : 1400;

// ln 2, with a first part short enough for its product with an exponent to be exact.
template <class V>
inline constexpr double ln2_high = is_f32<V> ? 0x1.62e4p-1 : 0x1.62e42feep-1;
template <class V>
inline constexpr double ln2_low = is_f32<V> ? 1.4286068203094173e-06 : 1.9082149292705877e-10;

// x - n ln 2.
template <class V>
PRIM_INLINE V minus_ln2_times(V x, V n) {
  return mul_add(n, -ln2_low<V>, mul_add(n, -ln2_high<V>, x));
}

// exp for |r| <= ln 2 / 2.
template <class V>
PRIM_INLINE V exp_near_zero(V r) {
  return mul_add(mul_add(fit::expm1_tail(r), r, 1), r, 1);
}

// exp(x + residue) for |x| <= exp_limit and a residue as small as a rounding error, with the significand in
// [0.7, 1.42]. A factor applied to the significand sees neither overflow nor a subnormal's rounding.
template <class V, class... Residue>
PRIM_INLINE Scaled<V> scaled_exp(V x, Residue... residue) {
  const V n = round_product(x, std::numbers::log2e);
  return {exp_near_zero((minus_ln2_times(x, n) + ... + residue)), n};
}

template <class V>
PRIM_INLINE V value_of(Scaled<V> x) {
  return scale(x.significand, x.exponent);
}

template <class V>
PRIM_INLINE V times(Scaled<V> x, std::type_identity_t<V> factor) {
  return scale(x.significand * factor, x.exponent);
}

// -|x|, stopped where its exponential has vanished.
template <class V>
PRIM_INLINE V decay_argument(V x) {
  return at_least(copysign(x, V(-1)), V(-exp_limit<V>));
}

// All x; 1.3 ULP.
template <class V>
PRIM_INLINE V exp(V x) {
  return value_of(scaled_exp(clamp(x, -exp_limit<V>, exp_limit<V>)));
}

// The same for x <= 0.
template <class V>
PRIM_INLINE V exp_of_negative(V x) {
  return value_of(scaled_exp(at_least(x, V(-exp_limit<V>))));
}

// All x; 2.0 ULP. As 2^n (expm1(r) + 1 - 2^-n), which overflows only when the result does.
template <class V>
PRIM_INLINE V expm1(V x) {
  const V bounded = clamp(x, -40, exp_limit<V>);
  const V n = round_product(bounded, std::numbers::log2e);
  const V r = minus_ln2_times(bounded, n);
  const V near = mul_add(fit::expm1_tail(r), r * r, r);
  return copysign(scale(near + (1 - power_of_two(-at_most(n, V(64)))), n), x);
}

// All x; 2.6 ULP. It has rounded to 1 by 20.
template <class V>
PRIM_INLINE V tanh(V x) {
  const V t = expm1(2 * at_most(abs(x), V(20)));
  return copysign(t / (t + 2), x);
}

// All x; 2.4 ULP.
template <class V>
PRIM_INLINE V sigmoid(V x) {
  const V e = value_of(scaled_exp(decay_argument(x)));
  return select(x < 0, e, V(1)) / (1 + e);
}

}  // namespace prim::lane
