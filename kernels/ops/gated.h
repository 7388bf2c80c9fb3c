// Fused activations of the form x * gate(x).
#pragma once

#include "prim/kernels/math/special.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

// x * sigmoid(z), for a z that is odd in x. Each formula is given for -|x|, and reflected.
template <class V>
struct LogisticGate {
  V x;
  V low;            // -|x|, stopped where the gate has closed
  Scaled<V> decay;  // exp(z(low))
  V steepness;      // low * z'(low)

  PRIM_INLINE V value() const { return select(x < 0, times(decay, low), x) / (1 + value_of(decay)); }

  PRIM_INLINE V slope() const {
    const V e = value_of(decay);
    const V above = select(x < 0, times(decay, 1 + steepness + e), mul_add(1 - steepness, e, 1));
    return above / mul_add(e, e + 2, 1);
  }
};

template <class V>
PRIM_INLINE LogisticGate<V> swish_gate(V x) {
  const V low = decay_argument(x);
  return {x, low, scaled_exp(low), low};
}

// With x = n ln 2 + r, x / (1 + exp(-x)) is 2^n x / (2^n + exp(-r)), which needs no reflection.
template <class V>
PRIM_INLINE V swish(V x) {
  const V low = at_least(x, V(-exp_limit<V>));
  const V bounded = at_most(low, V(40));  // the gate has rounded to 1
  const V n = round_product(bounded, std::numbers::log2e);
  return scale(low / (scale(V(1), n) + exp_near_zero(-minus_ln2_times(bounded, n))), n);
}

struct Swish : Fused<1> {
  static constexpr auto name = "swish";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return swish(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * swish_gate(x).slope();
  }
};

struct Swiglu : Fused<2> {
  static constexpr auto name = "swiglu";

  template <class V>
  PRIM_INLINE V value(V gate, V x) const {
    // Against an infinity only the sign of swish matters, and an underflow would lose it.
    return select(abs(x) == infinity, gate, swish(gate)) * x;
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V gate, V x, V dy) const {
    const LogisticGate<V> parts = swish_gate(gate);
    const V slope = parts.slope();
    // A slope below 1 first shrinks the larger factor, so only the last product can leave the range.
    const V first = select(abs(x) > abs(dy), slope * x * dy, slope * dy * x);
    return {select(slope > 1, dy * x * slope, first), dy * parts.value()};
  }
};

struct Gelu : Fused<1> {
  static constexpr auto name = "gelu";
  bool tanh_form;
  explicit Gelu(const Attributes& attributes)
      : tanh_form(choice(attributes, "approximate", {"none", "tanh"}) == "tanh") {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    if (tanh_form) return tanh_gate(x).value();
    const V a = magnitude(x);
    const V shortfall = times(gaussian(a, 0.5), scaled_normal_tail(a, a));
    return copysign(select(x < 0, shortfall, x - shortfall), x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    if (tanh_form) return dy * tanh_gate(x).slope();
    const V a = magnitude(x);
    constexpr double peak_density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const V low_slope = times(gaussian(a, 0.5), mul_add(a, -peak_density, scaled_normal_tail(a, 1)));
    return dy * select(x < 0, low_slope, 1 - low_slope);
  }

 private:
  template <class V>
  static PRIM_INLINE V magnitude(V x) {
    return at_most(abs(x), V(gaussian_limit<V> * std::numbers::sqrt2));
  }

  // (1 + tanh(z / 2)) / 2 is sigmoid(z), which does not cancel.
  template <class V>
  static PRIM_INLINE LogisticGate<V> tanh_gate(V x) {
    constexpr double linear = 1.5957691216057308;  // sqrt(8 / pi)
    constexpr double linear_residue =
        linear - static_cast<typename V::Element>(linear) + -9.96930880911092e-17;
    constexpr double cubic = 0.07135481627260025;                          // 0.044715 times that
    const V low = at_least(copysign(x, V(-1)), V(is_f32<V> ? -12 : -25));  // keeps z within exp_limit
    // Rounding z would cost |z| ULP, so what is lost from its larger term and from the product is put back.
    const V square = low * low;
    const V ratio = mul_add(square, cubic, linear);
    const V ratio_residue = mul_add(square, cubic, linear - ratio) + linear_residue;
    const V residue = mul_add(low, ratio_residue, product_error(low, ratio));
    return {x, low, scaled_exp(low * ratio, residue), low * mul_add(square, 3 * cubic, linear)};
  }
};

using Gated = List<Swish, Swiglu, Gelu>;

}  // namespace prim::ops
