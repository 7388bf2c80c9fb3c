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

struct LeakyRelu : Fused<1> {
  static constexpr auto name = "leaky_relu";
  double slope;
  explicit LeakyRelu(const Attributes& attributes) : slope(attributes.number("negative_slope")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(x > 0, x, x * slope);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select(x > 0, dy, dy * slope);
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
  explicit Hardtanh(const Attributes& attributes)
      : low(attributes.number("min_val")), high(attributes.number("max_val")) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(x < low, V(low), at_most(x, V(high)));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return select((x > low) & (x < high), dy, V(0));
  }
};

using Piecewise = List<Relu, LeakyRelu, Elu, Hardswish, Hardtanh>;

}  // namespace prim::ops
