// Fused mathematical functions.
#pragma once

#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/math/special.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Log : Fused<1> {
  static constexpr auto name = "log";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return log(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy / x;
  }
};

struct Log10 : Fused<1> {
  static constexpr auto name = "log10";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return log10(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    // The constant goes first, so that the quotient does not overflow early, unless that would underflow.
    const auto tiny = abs(dy) < 4 * FormatOf<V>::smallest_normal;
    const V quotient = select(tiny, dy, dy * std::numbers::log10e) / x;
    return select(tiny, quotient * std::numbers::log10e, quotient);
  }
};

struct I0 : Fused<1> {
  static constexpr auto name = "i0";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return bessel_i<0>(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * bessel_i<1>(x);
  }
};

using Functions = List<Log, Log10, I0>;

}  // namespace prim::ops
