// Circular and hyperbolic functions, and their inverses. Errors are the worst measured, in f32 and f64, with
// or without a fused multiply-add.
#pragma once

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/math/remainder.h"
#include "prim/kernels/math/trigonometric_fits.h"

namespace prim::lane {

// pi / 2, as three numbers of the element type.
template <class V>
struct QuarterTurn {
  static constexpr double high = is_f32<V> ? 0x1.921fb6p+0 : 0x1.921fb54442d18p+0;
  static constexpr double middle = is_f32<V> ? -0x1.777a5cp-25 : 0x1.1a62633145c07p-54;
  static constexpr double low = is_f32<V> ? -0x1.ee59dap-50 : -0x1.f1976b7ed8fbcp-110;
  // Beyond this angle those are too few digits, and the platform's library takes over.
  static constexpr double reach = is_f32<V> ? 0x1p17 : 0x1p22;
};

// An angle as a whole number of quarter turns and a rest of at most 0.81, of which these are the sine and
// the cosine.
template <class V>
struct Angle {
  V quarters, sine, cosine;
};

// For a >= 0.
template <class V>
PRIM_INLINE Angle<V> reduced_angle(V a) {
  using Q = QuarterTurn<V>;
  const V n = round_product(a, 2 * std::numbers::inv_pi);
  const V r = minus_product(minus_product(minus_product(a, n, V(Q::high)), n, V(Q::middle)), n, V(Q::low));
  const V square = r * r;
  Angle<V> angle{n, mul_add(fit::sin_tail(square), square * r, r), mul_add(fit::cos_tail(square), square, 1)};
  if (const auto huge = a > Q::reach; any(huge)) [[unlikely]] {
    const V whole = select(huge, a, V(0));
    angle = {select(huge, V(0), n), select(huge, sin(whole), angle.sine),
             select(huge, cos(whole), angle.cosine)};
  }
  return angle;
}

// The sine of an angle with more quarter turns added.
template <class V>
PRIM_INLINE V sine_after(Angle<V> angle, double more_quarters) {
  const V n = angle.quarters + more_quarters;
  const V quarter = mul_add(round_product(n, 0.25), -4, n);
  const V size = select(abs(quarter) == 1, angle.cosine, angle.sine);
  return select((quarter < 0) | (quarter > 1), -size, size);
}

// All x; 1.5 ULP.
template <class V>
PRIM_INLINE V sine(V x) {
  return sine_after(reduced_angle(abs(x)), 0) * copysign(V(1), x);
}

// All x; 1.5 ULP.
template <class V>
PRIM_INLINE V cosine(V x) {
  return sine_after(reduced_angle(abs(x)), 1);
}

// The sine and the cosine of a >= 0, both negated or neither.
template <class V>
PRIM_INLINE Pair<V> line_at(V a) {
  const Angle<V> angle = reduced_angle(a);
  const auto even = round_product(angle.quarters, 0.5) == angle.quarters * 0.5;
  return {select(even, angle.sine, angle.cosine), select(even, angle.cosine, -angle.sine)};
}

// All x; 3.4 ULP.
template <class V>
PRIM_INLINE V tan(V x) {
  const Pair<V> line = line_at(abs(x));
  return line.first / line.second * copysign(V(1), x);
}

// A finite a >= 0 as a whole number, of which only the parity is kept, and an exact offset of at most 1/2.
template <class V>
struct HalfTurns {
  V sign, offset;
};

template <class V>
PRIM_INLINE HalfTurns<V> half_turns(V a) {
  const V within_turn = mul_add(floor(a * 0.5), -2, a);
  const V n = round_product(within_turn, 1);
  return {select(n == 1, V(-1), V(1)), within_turn - n};
}

// sin(pi r) / (pi r) for |r| <= 1/2.
template <class V>
PRIM_INLINE V sinc_near_zero(V r) {
  return mul_add(fit::sinc_tail(r * r), r * r, 1);
}

template <class V>
PRIM_INLINE V quarter_turn_minus(V angle) {
  return QuarterTurn<V>::high - angle + QuarterTurn<V>::middle;
}

// atan for |t| <= 1.
template <class V>
PRIM_INLINE V atan_of_fraction(V t) {
  return mul_add(fit::atan_tail(t * t) * (t * t), t, t);
}

// All x; 1.6 ULP.
template <class V>
PRIM_INLINE V atan(V x) {
  const V a = abs(x);
  const V angle = atan_of_fraction(select(a > 1, 1 / a, a));
  return copysign(select(a > 1, quarter_turn_minus(angle), angle), x);
}

// All y and x; 1.5 ULP.
template <class V>
PRIM_INLINE V atan2(V y, V x) {
  const V rise = abs(y), run = abs(x);
  const auto steep = rise > run;
  const V ratio = select(steep, run, rise) / select(steep, rise, run);
  // Two zeros or two infinities have no quotient.
  const V least = atan_of_fraction(select(rise == run, select(run == 0, V(0), V(1)), ratio));
  const V angle = select(steep, quarter_turn_minus(least), least);
  return copysign(select(copysign(V(1), x) < 0, 2 * quarter_turn_minus(angle * 0.5), angle), y);
}

// asin(a) for a <= 1/2, and acos(a) / 2 above.
template <class V>
PRIM_INLINE V folded_asin(V a) {
  const V square = select(a > 0.5, mul_add(a, -0.5, 0.5), a * a);
  const V root = select(a > 0.5, sqrt(square), a);
  return mul_add(fit::asin_tail(square) * square, root, root);
}

// All x; 2.2 ULP.
template <class V>
PRIM_INLINE V asin(V x) {
  const V folded = folded_asin(abs(x));
  return copysign(select(abs(x) > 0.5, quarter_turn_minus(2 * folded), folded), x);
}

// All x; 1.3 ULP.
template <class V>
PRIM_INLINE V acos(V x) {
  const V folded = folded_asin(abs(x));
  const V rest = quarter_turn_minus(select(x < 0, select(x < -0.5, folded, -folded), folded));
  return select(abs(x) > 0.5, 2 * select(x < 0, rest, folded), rest);
}

// (e^a + sign e^-a) / 2 for a >= 0. With a = n ln 2 + r, both come from cosh r and sinh r, with no division,
// no cancellation at n = 0, and no overflow before the result's.
template <class V>
PRIM_INLINE V half_sum_of_exponentials(V a, double sign) {
  const V bounded = at_most(a, V(exp_limit<V>));
  const V n = round_product(bounded, std::numbers::log2e);
  const V r = minus_ln2_times(bounded, n), square = r * r;
  const V decay = power_of_two(-2 * at_most(n, V(30)));
  const V even = mul_add(decay, sign, 1), odd = mul_add(decay, -sign, 1);
  const V sinh_r = mul_add(fit::sinh_tail(square) * square, r, r);
  return scale(mul_add(odd, sinh_r, even * (fit::cosh_tail(square) * square)) + even, n - 1);
}

// All x; 2.0 ULP.
template <class V>
PRIM_INLINE V sinh(V x) {
  return copysign(half_sum_of_exponentials(abs(x), -1), x);
}

// All x; 2.0 ULP.
template <class V>
PRIM_INLINE V cosh(V x) {
  return half_sum_of_exponentials(abs(x), 1);
}

// Beyond this, x^2 + 1 and x^2 - 1 round to x^2, which is still finite.
template <class V>
inline constexpr double square_hides_one = 1 / FormatOf<V>::epsilon;

// All x; 2.3 ULP.
template <class V>
PRIM_INLINE V asinh(V x) {
  const V a = abs(x);
  const auto huge = a > square_hides_one<V>;
  const V far = log(select(huge, a, a + sqrt(mul_add(a, a, 1)))) + select(huge, V(std::numbers::ln2), V(0));
  return copysign(select(a < 0.75, mul_add(fit::asinh_tail(a * a) * (a * a), a, a), far), x);
}

// All x; 2.8 ULP.
template <class V>
PRIM_INLINE V acosh(V x) {
  const auto huge = x > square_hides_one<V>;
  const V t = x - 1;
  const V y = quick_log1p(select(huge, t, t + sqrt(t * (x + 1)))) + select(huge, V(std::numbers::ln2), V(0));
  return select(x < 1, V(not_a_number), y);
}

// All x; 2.5 ULP.
template <class V>
PRIM_INLINE V atanh(V x) {
  const V a = abs(x);
  return copysign(0.5 * quick_log1p((a + a) / (1 - a)), x);
}

}  // namespace prim::lane
