// Fused activations made of pieces.
#pragma once

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Relu : Fused<1> {
  static constexpr auto name = "relu";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return at_least(x, V(0));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x > 0, dy, V(0));
  }
};

struct SquaredRelu : Fused<1> {
  static constexpr auto name = "relu2";

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V positive = at_least(x, V(0));
    return positive * positive;
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x > 0, dy * x * 2, V(0));
  }
};

struct LeakyRelu : Fused<1> {
  static constexpr auto name = "leaky_relu";
  double slope;
  explicit LeakyRelu(double slope) : slope(slope) {}
  explicit LeakyRelu(const Attributes& attributes) : LeakyRelu(attributes.number("negative_slope")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(x > 0, x, x * slope);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x > 0, dy, dy * slope);
  }
};

struct Rrelu : Like<LeakyRelu> {
  static constexpr auto name = "rrelu";
  explicit Rrelu(const Attributes& attributes)
      : Like((attributes.number("lower") + attributes.number("upper")) / 2) {}
};

struct LeakyReluTensor : Fused<2> {
  static constexpr auto name = "leaky_relu_tensor";

  template <class V>
  PRIM_INLINE V value(V x, V slope) const {
    return select(x > 0, x, x * slope);
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V x, V slope, V dy) const {
    return {select(x > 0, dy, dy * slope), select(x > 0, V(0), dy * x)};
  }
};

struct Elu : Fused<1> {
  static constexpr auto name = "elu";
  double alpha;
  explicit Elu(const Attributes& attributes) : alpha(attributes.number("alpha")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(x > 0, x, alpha * expm1(x));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x > 0, dy, dy * times(scaled_exp(decay_argument(x)), alpha));
  }
};

// slope * x above 0, and depth * (e^(rate x) - 1) below.
struct ScaledElu : Fused<1> {
  double slope, depth, rate;
  double linear_above;  // just below 0 if the two sides meet smoothly, so that rate * x is not used where it
                        // underflows
  ScaledElu(double slope, double depth, double rate, double linear_above)
      : slope(slope), depth(depth), rate(rate), linear_above(linear_above) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(x > linear_above, x * slope, depth * expm1(x * rate));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const Scaled<V> decay = scaled_exp(clamp(x * rate, -exp_limit<V>, exp_limit<V>));
    return dy * select(x > 0, V(slope), times(decay, depth * rate));
  }
};

struct Celu : Like<ScaledElu> {
  static constexpr auto name = "celu";
  explicit Celu(const Attributes& attributes)
      : Like(1, attributes.number("alpha"), 1 / attributes.number("alpha"), -0x1p-100) {}
};

struct Selu : Like<ScaledElu> {
  static constexpr auto name = "selu";
  explicit Selu(const Attributes& attributes)
      : Like(attributes.number("scale"), attributes.number("scale") * attributes.number("alpha"), 1, 0) {}
};

struct Hardsigmoid : Fused<1> {
  static constexpr auto name = "hardsigmoid";
  double slope, foot, top;
  explicit Hardsigmoid(const Attributes& attributes)
      : slope(attributes.number("slope")),
        foot(-attributes.number("offset") * (1 / slope)),
        top(foot + 1 / slope) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return at_most(at_least(x - foot, V(0)) * slope, V(1));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select((x > foot) & (x < top), dy * slope, V(0));
  }
};

struct Hardswish : Fused<1> {
  static constexpr auto name = "hardswish";

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V low = at_least(x, V(-3));
    return select(x >= 3, x, low * ((low + 3) * (1.0 / 6)));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x <= -3, V(0), select(x >= 3, dy, dy * ((x + 1.5) * (1.0 / 3))));
  }
};

struct Hardtanh : Fused<1> {
  static constexpr auto name = "hardtanh";
  double low, high;
  Hardtanh(double low, double high) : low(low), high(high) {}
  explicit Hardtanh(const Attributes& attributes)
      : Hardtanh(attributes.number("min_val"), attributes.number("max_val")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return clamp(x, low, high);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select((x > low) & (x < high), dy, V(0));
  }
};

struct Relu6 : Like<Hardtanh> {
  static constexpr auto name = "relu6";
  Relu6() : Like(0, 6) {}
};

struct Clamp : Like<Hardtanh> {
  static constexpr auto name = "clamp";
  explicit Clamp(const Attributes& attributes) : Like(attributes.number("min"), attributes.number("max")) {}
};

struct Hardshrink : Fused<1> {
  static constexpr auto name = "hardshrink";
  double lambd;
  explicit Hardshrink(const Attributes& attributes) : lambd(attributes.number("lambd")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(abs(x) <= lambd, V(0), x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(abs(x) > lambd, dy, V(0));
  }
};

struct Softshrink : Hardshrink {
  static constexpr auto name = "softshrink";
  using Gradient = Hardshrink;
  using Hardshrink::Hardshrink;

  template <class V>
  PRIM_INLINE V value(V x) const {
    return x - clamp(x, -lambd, lambd);
  }
};

struct Threshold : Fused<1> {
  static constexpr auto name = "threshold";
  double threshold, replacement;
  explicit Threshold(const Attributes& attributes)
      : threshold(attributes.number("threshold")), replacement(attributes.number("value")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(x <= threshold, V(replacement), x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x <= threshold, V(0), dy);
  }
};

struct ThresholdedRelu : Like<Threshold> {
  static constexpr auto name = "thresholded_relu";
  using Like::Like;
};

using Piecewise = List<Relu, SquaredRelu, LeakyRelu, Rrelu, LeakyReluTensor, Elu, Celu, Selu, Hardsigmoid,
                       Hardswish, Hardtanh, Relu6, Clamp, Hardshrink, Softshrink, Threshold, ThresholdedRelu>;

}  // namespace prim::ops
