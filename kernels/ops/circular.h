// The circular functions and their inverses.
#pragma once

#include "prim/kernels/math/trigonometric.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Sin : Primitive<1> {
  static constexpr auto name = "sin";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return sine(x);
  }
};

struct Cos : Primitive<1> {
  static constexpr auto name = "cos";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return cosine(x);
  }
};

struct Atan2 : Primitive<2> {
  static constexpr auto name = "atan2";
  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return atan2(a, b);
  }
};

struct Tan : Fused<1> {
  static constexpr auto name = "tan";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return tan(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V run = line_at(abs(x)).second;
    return dy / (run * run);
  }
};

struct Asin : Fused<1> {
  static constexpr auto name = "asin";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return asin(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy / sqrt((1 - x) * (1 + x));
  }
};

struct Acos : Fused<1> {
  static constexpr auto name = "acos";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return acos(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return -dy / sqrt((1 - x) * (1 + x));
  }
};

struct Atan : Fused<1> {
  static constexpr auto name = "atan";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return atan(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    // The square overflows while the slope is still a subnormal number.
    const V shrink = select(abs(x) > square_hides_one<V>, V(FormatOf<V>::smallest_normal), V(1));
    return dy / mul_add(x * shrink, x, shrink) * shrink;
  }
};

struct Sinc : Fused<1> {
  static constexpr auto name = "sinc";

  template <class V>
  PRIM_INLINE V value(V x) const {
    const V a = at_most(abs(x), V(4 / FormatOf<V>::epsilon));
    const HalfTurns<V> turns = half_turns(a);
    // Adding 0 makes every root +0.
    return mul_add(sinc_near_zero(turns.offset) * turns.sign, select(a == 0, V(1), turns.offset / a), 0);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V a = abs(x), inverse = 1 / x;
    const HalfTurns<V> turns = half_turns(a);
    const V rest = 0.5 - abs(turns.offset);
    const V far = mul_add(rest * std::numbers::pi, sinc_near_zero(rest),
                          -turns.offset * sinc_near_zero(turns.offset) * abs(inverse));
    return dy * select(a <= 0.5, x * fit::sinc_slope(x * x),
                       select(a == infinity, V(0), far * turns.sign * inverse));
  }
};

using Circular = List<Sin, Cos, Atan2, Tan, Asin, Acos, Atan, Sinc>;

}  // namespace prim::ops
