// The gamma family, erfinv and I1.
#pragma once

#include <algorithm>

#include "prim/kernels/math/gamma.h"
#include "prim/kernels/math/special.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Erfinv : Primitive<1> {
  static constexpr auto name = "erfinv";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return erfinv(x);
  }
};

struct Lgamma : Primitive<1> {
  static constexpr auto name = "lgamma";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return lgamma(x);
  }
};

struct Polygamma : Primitive<1> {
  static constexpr auto name = "polygamma";
  int n;
  HigherPolygamma higher;
  explicit Polygamma(const Attributes& attributes)
      : n(static_cast<int>(std::clamp<int64_t>(attributes.integer("n"), 0, HigherPolygamma::highest_order))),
        higher(n) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return n == 0 ? digamma(x) : n == 1 ? trigamma(x) : higher.at(x);
  }
};

struct Digamma : Fused<1> {
  static constexpr auto name = "digamma";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return digamma(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * trigamma(x);
  }
};

struct I1 : Fused<1> {
  static constexpr auto name = "i1";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return bessel_i<1>(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * bessel_i1_slope(x);
  }
};

using SpecialFunctions = List<Erfinv, Lgamma, Polygamma, Digamma, I1>;

}  // namespace prim::ops
