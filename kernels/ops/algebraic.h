// Fused arithmetic: rounding, powers and interpolation.
#pragma once

#include <cmath>

#include "prim/kernels/ops/op.h"

namespace prim::ops {

// An op that is flat between its jumps.
struct Stepped : Fused<1> {
  using Gradient = Stepped;

  template <class V>
  PRIM_INLINE V gradient(V /*x*/, V /*dy*/) const {
    return 0;
  }
};

template <class V>
PRIM_INLINE V whole_part(V x) {
  return copysign(floor(abs(x)), x);
}

// Beside `whole` there is no room for a fraction, so the sum rounds it away.
template <class V>
PRIM_INLINE V nearest_even(V x) {
  constexpr double whole = 1 / FormatOf<V>::epsilon;
  return select(abs(x) < whole, copysign(abs(x) + whole - whole, x), x);
}

struct Ceil : Stepped {
  static constexpr auto name = "ceil";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return -floor(-x);
  }
};

struct Trunc : Stepped {
  static constexpr auto name = "trunc";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return whole_part(x);
  }
};

struct Round : Stepped {
  static constexpr auto name = "round";
  int64_t decimals;
  double power;
  explicit Round(const Attributes& attributes)
      : decimals(attributes.integer("decimals")),
        power(std::pow(10.0, std::abs(static_cast<double>(decimals)))) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    if (decimals == 0) return nearest_even(x);
    if (decimals < 0) return nearest_even(x / power) * power;
    return select(abs(x * power) == infinity, x, nearest_even(x * power) / power);
  }
};

struct Sign : Stepped {
  static constexpr auto name = "sign";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return select(abs(x) > 0, copysign(V(1), x), V(0));
  }
};

struct Frac : Fused<1> {
  static constexpr auto name = "frac";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return x - whole_part(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V /*x*/, V dy) const {
    return dy;
  }
};

struct Square : Fused<1> {
  static constexpr auto name = "square";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return x * x;
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * x * 2;
  }
};

struct Reciprocal : Fused<1> {
  static constexpr auto name = "reciprocal";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return 1 / x;
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V y = value(x);
    return -dy * y * y;
  }
};

struct Rsqrt : Fused<1> {
  static constexpr auto name = "rsqrt";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return 1 / sqrt(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V y = value(x);
    return dy * y * -0.5 * y * y;
  }
};

struct Lerp : Fused<3> {
  static constexpr auto name = "lerp";

  template <class V>
  PRIM_INLINE V value(V start, V end, V weight) const {
    const auto near_start = abs(weight) < 0.5;
    const V from = select(near_start, start, end), to = select(near_start, end, start);
    // Halved if large, so that a step that overflows alone may still cancel against it.
    const auto large = abs(from) > 0x1p64;
    const V k = select(large, V(0.5), V(1));
    const V y = mul_add(select(near_start, weight, 1 - weight), to * k - from * k, from * k);
    return select(large, y + y, y);
  }
  template <class V>
  PRIM_INLINE Triple<V> gradient(V start, V end, V weight, V dy) const {
    return {dy * (1 - weight), dy * weight, dy * (end - start)};
  }
};

using Algebraic = List<Ceil, Trunc, Round, Sign, Frac, Square, Reciprocal, Rsqrt, Lerp>;

}  // namespace prim::ops
