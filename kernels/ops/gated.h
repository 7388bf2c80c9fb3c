// Fused activations of the form x * gate(x), and the units in which one input gates another.
#pragma once

#include "prim/kernels/math/special.h"
#include "prim/kernels/ops/logistic.h"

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

inline constexpr double gate_open_from = 40;  // sigmoid has rounded to 1

// x * sigmoid(z + residue), for z from -exp_limit to gate_open_from. With z = n ln 2 + r that is
// 2^n x / (2^n + exp(-r)), which needs no reflection.
template <class V, class... Residue>
PRIM_INLINE V times_sigmoid(V x, V z, Residue... residue) {
  const V n = round_product(z, std::numbers::log2e);
  return scale(x / (scale(V(1), n) + exp_near_zero(-(minus_ln2_times(z, n) + ... + residue))), n);
}

template <class V>
PRIM_INLINE V swish(V x) {
  const V low = at_least(x, V(-exp_limit<V>));
  return times_sigmoid(low, at_most(low, V(gate_open_from)));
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

struct QuickGelu : Fused<1> {
  static constexpr auto name = "quick_gelu";
  double alpha, inverse;
  explicit QuickGelu(const Attributes& attributes) : alpha(attributes.number("alpha")), inverse(1 / alpha) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V low = at_least(x, V(-exp_limit<V> * inverse));
    const V bounded = at_most(low, V(gate_open_from * inverse));
    return times_sigmoid(low, bounded * alpha, scaling_error(bounded, alpha));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * swish_gate(x * alpha).slope();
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
    return value_from(x, gaussian(a, 0.5), scaled_normal_tail(a, a));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * value_and_slope(x).second;
  }

  template <class V>
  PRIM_INLINE Pair<V> value_and_slope(V x) const {
    if (tanh_form) {
      const LogisticGate<V> gate = tanh_gate(x);
      return {gate.value(), gate.slope()};
    }
    constexpr double peak_density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const V a = magnitude(x);
    const Scaled<V> bell = gaussian(a, 0.5);
    const V tail = scaled_normal_tail(a, 1);
    const V low_slope = times(bell, mul_add(a, -peak_density, tail));
    return {value_from(x, bell, a * tail), select(x < 0, low_slope, 1 - low_slope)};
  }

 private:
  // The product of the last two is by how much the result falls short of relu's.
  template <class V>
  static PRIM_INLINE V value_from(V x, Scaled<V> bell, V factor) {
    const V shortfall = times(bell, factor);
    return copysign(select(x < 0, shortfall, x - shortfall), x);
  }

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

// activated * x. Against an infinity only the sign of the activation matters, and an underflow would lose it.
template <class V>
PRIM_INLINE V unit_value(V gate, V activated, V x) {
  return select(abs(x) == infinity, gate, activated) * x;
}

template <class V>
PRIM_INLINE Pair<V> unit_gradient(V activated, V slope, V x, V dy) {
  // A slope below 1 first shrinks the larger factor, so only the last product can leave the range.
  const V first = select(abs(x) > abs(dy), slope * x * dy, slope * dy * x);
  return {select(slope > 1, dy * x * slope, first), dy * activated};
}

struct Swiglu : Fused<2> {
  static constexpr auto name = "swiglu";

  template <class V>
  PRIM_INLINE V value(V gate, V x) const {
    return unit_value(gate, swish(gate), x);
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V gate, V x, V dy) const {
    const LogisticGate<V> parts = swish_gate(gate);
    return unit_gradient(parts.value(), parts.slope(), x, dy);
  }
};

struct Geglu : Fused<2> {
  static constexpr auto name = "geglu";
  Gelu gelu;
  explicit Geglu(const Attributes& attributes) : gelu(attributes) {}

  template <class V>
  PRIM_INLINE V value(V gate, V x) const {
    return unit_value(gate, gelu.value(gate), x);
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V gate, V x, V dy) const {
    const Pair<V> parts = gelu.value_and_slope(gate);
    return unit_gradient(parts.first, parts.second, x, dy);
  }
};

struct Reglu : Fused<2> {
  static constexpr auto name = "reglu";

  template <class V>
  PRIM_INLINE V value(V gate, V x) const {
    return at_least(gate, V(0)) * x;
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V gate, V x, V dy) const {
    return {select(gate > 0, dy * x, V(0)), dy * at_least(gate, V(0))};
  }
};

struct SigmoidGate : Fused<2> {
  static constexpr auto name = "sigmoid_gate";

  template <class V>
  PRIM_INLINE V value(V gate, V x) const {
    return sigmoid(select(abs(x) == infinity, at_least(gate, V(0)), gate)) * x;
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V gate, V x, V dy) const {
    const V e = value_of(scaled_exp(decay_argument(gate)));
    const V upper = 1 / (1 + e), lower = e * upper;
    return unit_gradient(select(gate < 0, lower, upper), lower * upper, x, dy);
  }
};

using Gated = List<Swish, QuickGelu, Gelu, Swiglu, Geglu, Reglu, SigmoidGate>;

}  // namespace prim::ops
