// Fused activations of the logistic family. Most work from e = exp(-|x|), which cannot overflow.
#pragma once

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

// factor * sigmoid'(x), as e / (1 + e)^2: sigmoid * (1 - sigmoid) cancels in the upper tail.
template <class V>
PRIM_INLINE V sigmoid_slope(V x, double factor) {
  const Scaled<V> decay = scaled_exp(decay_argument(x));
  const V e = value_of(decay);
  return times(decay, factor) / mul_add(e, e + 2, 1);
}

// What x * factor loses by rounding the factor and the product.
template <class V>
PRIM_INLINE V scaling_error(V x, double factor) {
  return mul_add(x, factor - static_cast<typename V::Element>(factor), product_error(x, V(factor)));
}

struct Sigmoid : Fused<1> {
  static constexpr auto name = "sigmoid";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return sigmoid(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * sigmoid_slope(x, 1);
  }
};

struct Tanh : Fused<1> {
  static constexpr auto name = "tanh";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return tanh(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * sigmoid_slope(2 * x, 4);
  }
};

struct ScaledTanh : Fused<1> {
  static constexpr auto name = "stanh";
  double rate, height;
  explicit ScaledTanh(const Attributes& attributes)
      : rate(attributes.number("scale_a")), height(attributes.number("scale_b")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return height * tanh(x * rate);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * sigmoid_slope(x * (2 * rate), 4 * rate * height);
  }
};

// Neither side cancels, and they share one division. Below 1 it is x t / (1 + t), where t = x^2 / (3 + x^2 /
// (5 + ...)). From there on it is |x| - 1 + 2 / (e^2|x| + 1).
struct Tanhshrink : Fused<1> {
  static constexpr auto name = "tanhshrink";

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V a = abs(x), square = x * x;
    constexpr int last = is_f32<V> ? 11 : 19;
    V below = mul_add(square, 1.0 / last, last - 2), above = 1;  // t's denominator is below / above
    PRIM_UNROLL
    for (int odd = last - 4; odd >= 3; odd -= 2) {
      const V next = mul_add(below, odd, square * above);
      above = below;
      below = next;
    }
    const V t = square * above;
    const auto near = a < 1;
    const V growth = value_of(scaled_exp(2 * at_most(a, V(20))));
    const V part = select(near, a * t, V(2)) / select(near, below + t, growth + 1);
    return copysign(select(near, part, a - 1 + part), x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V t = tanh(x);
    return dy * t * t;
  }
};

struct Softsign : Fused<1> {
  static constexpr auto name = "softsign";

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V bounded = clamp(x, -0x1p60, 0x1p60);  // the result has rounded to 1
    return bounded / (1 + abs(bounded));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V root = 1 / (1 + abs(x));
    return dy * root * root;
  }
};

// softplus(x) - max(x, 0).
template <class V>
PRIM_INLINE V softplus_excess(V x) {
  return log1p_of_fraction(value_of(scaled_exp(decay_argument(x))));
}

struct Softplus : Fused<1> {
  static constexpr auto name = "softplus";
  double beta, inverse_beta, threshold;
  bool plain;
  explicit Softplus(const Attributes& attributes)
      : beta(attributes.number("beta")),
        inverse_beta(1 / beta),
        threshold(attributes.number("threshold")),
        plain(beta == 1) {}

  // exp(-|beta x|). Rounding beta and the product would each cost |beta x| ULP.
  template <class V>
  PRIM_INLINE Scaled<V> decay_at(V x) const {
    const V z = x * beta;
    const V lost = scaling_error(x, beta);
    // It is large or NaN only where the exponential has vanished.
    return scaled_exp(decay_argument(z), select(abs(lost) < 0x1p-10, select(z < 0, lost, -lost), V(0)));
  }

  template <class V>
  PRIM_INLINE V value(V x) const {
    if (plain) return select(x > threshold, x, at_least(x, V(0)) + softplus_excess(x));
    const V z = x * beta;
    const Scaled<V> decay = decay_at(x);
    // Far out log1p(e) is e, and a small beta must not magnify a subnormal's rounding.
    const V excess = select(decay.exponent < -60, times(decay, inverse_beta),
                            log1p_of_fraction(value_of(decay)) * inverse_beta);
    return select(z > threshold, x, select(z > 0, x + excess, excess));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V z = x * beta;
    return select(z > threshold, dy, dy * sigmoid(z));
  }
};

struct LogSigmoid : Fused<1> {
  static constexpr auto name = "log_sigmoid";

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V excess = softplus_excess(x);
    return select(x < 0, x - excess, -excess);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * sigmoid(-x);
  }
};

// With e = exp(x) and d = e (e + 2) + 2, tanh(softplus(x)) = e (e + 2) / d.
struct Mish : Fused<1> {
  static constexpr auto name = "mish";
  static constexpr double linear_from = 21;  // the slope has rounded to 1, and d^2 is still finite

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V bounded = clamp(x, -exp_limit<V>, linear_from);
    const Scaled<V> growth = scaled_exp(bounded);
    const V e = value_of(growth);
    // Above 0 the gate is taken as 1 - 2 / d, which hides the error of exp.
    const auto positive = x > 0;
    const V above = select(positive, V(-2), mul_add(growth.significand, e, 2 * growth.significand));
    const V part = bounded * (above / mul_add(e, e + 2, 2));
    return select(positive, x + part, scale(part, growth.exponent));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V bounded = clamp(x, -exp_limit<V>, linear_from);
    const Scaled<V> growth = scaled_exp(bounded);
    const V e = value_of(growth);
    const V d = mul_add(e, e + 2, 2);
    return select(x > linear_from, dy,
                  dy * times(growth, mul_add(e + 2, d, 4 * bounded * (1 + e)) / (d * d)));
  }
};

using Logistic = List<Sigmoid, Tanh, ScaledTanh, Tanhshrink, Softsign, Softplus, LogSigmoid, Mish>;

}  // namespace prim::ops
