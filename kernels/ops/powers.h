// Powers, remainders, and the functions that are built on a logarithm.
#pragma once

#include <cmath>

#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/math/power.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Fmod : Primitive<2> {
  static constexpr auto name = "fmod";
  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return truncated_remainder(a, b);
  }
};

struct Pow : Primitive<2> {
  static constexpr auto name = "pow";
  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return pow(a, b);
  }
};

struct Exp2 : Fused<1> {
  static constexpr auto name = "exp2";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return value_of(scaled_exp2(x));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * times(scaled_exp2(x), std::numbers::ln2);
  }
};

struct Logit : Fused<1> {
  static constexpr auto name = "logit";
  double eps, lowest;
  explicit Logit(const Attributes& attributes)
      : eps(attributes.number("eps")),
        lowest(eps < 0.25 ? std::log(eps) - std::log1p(-eps) : std::log1p((2 * eps - 1) / (1 - eps))) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    // Around 1/2 the odds less 1 have the digits that the odds lack.
    const auto low = x < 0.25;
    const V quotient = select(low, x, mul_add(x, 2, -1)) / (1 - x);
    const V y = log_of_sum(select(low, quotient, 1 + quotient), select(low, quotient - 1, quotient));
    return eps < 0 ? y : select(x < eps, V(lowest), select(1 - x < eps, V(-lowest), y));
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V dx = select((x < 0) | (x > 1), V(not_a_number), dy / (x * (1 - x)));
    return eps < 0 ? dx : select((x < eps) | (1 - x < eps), V(0), dx);
  }
};

struct LogAddExp : Fused<2> {
  static constexpr auto name = "logaddexp";

  // The lesser term over the greater. Equal infinities have no difference.
  template <class V>
  static PRIM_INLINE V ratio(V a, V b) {
    return value_of(scaled_exp(decay_argument(select(a == b, V(0), a - b))));
  }

  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return select(a > b, a, b) + log1p_of_fraction(ratio(a, b));
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V a, V b, V dy) const {
    const V lesser = ratio(a, b), share = dy / (1 + lesser);
    return {select(a > b, share, share * lesser), select(a > b, share * lesser, share)};
  }
};

struct XLogY : Fused<2> {
  static constexpr auto name = "xlogy";

  template <class V>
  PRIM_INLINE V value(V x, V y) const {
    return select((x == 0) & (y == y), V(0), x * log(y));
  }
  template <class V>
  PRIM_INLINE Pair<V> gradient(V x, V y, V dy) const {
    const auto undefined = (x == 0) & (y <= 0);
    return {select(undefined, V(0), dy * log(y)), select(undefined, V(0), dy * (x / y))};
  }
};

using Powers = List<Fmod, Pow, Exp2, Logit, LogAddExp, XLogY>;

}  // namespace prim::ops
