// The primitives that Eigen lacks, or gets wrong at signed zeros and at the ends of the range.
#pragma once

#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/math/special.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Neg : Primitive<1> {
  static constexpr auto name = "neg";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return -x;
  }
};

struct Floor : Primitive<1> {
  static constexpr auto name = "floor";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return floor(x);
  }
};

struct Sqrt : Primitive<1> {
  static constexpr auto name = "sqrt";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return sqrt(x);
  }
};

struct Copysign : Primitive<2> {
  static constexpr auto name = "copysign";
  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return copysign(a, b);
  }
};

struct Maximum : Primitive<2> {
  static constexpr auto name = "maximum";
  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return maximum(a, b);
  }
};

struct Minimum : Primitive<2> {
  static constexpr auto name = "minimum";
  template <class V>
  PRIM_INLINE V value(V a, V b) const {
    return -maximum(-a, -b);
  }
};

struct Exp : Primitive<1> {
  static constexpr auto name = "exp";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return exp(x);
  }
};

struct Expm1 : Primitive<1> {
  static constexpr auto name = "expm1";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return expm1(x);
  }
};

struct Log2 : Primitive<1> {
  static constexpr auto name = "log2";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return log2(x);
  }
};

struct Log1p : Primitive<1> {
  static constexpr auto name = "log1p";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return log1p(x);
  }
};

struct Erf : Primitive<1> {
  static constexpr auto name = "erf";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return erf(x);
  }
};

struct Erfc : Primitive<1> {
  static constexpr auto name = "erfc";
  template <class V>
  PRIM_INLINE V value(V x) const {
    return erfc(x);
  }
};

struct BesselI : Primitive<1> {
  static constexpr auto name = "bessel_i";
  int64_t order;
  explicit BesselI(const Attributes& attributes) : order(std::abs(attributes.integer("order"))) {}

  template <class V>
  PRIM_INLINE V value(V x) const {
    return order == 0 ? bessel_i<0>(x) : order == 1 ? bessel_i<1>(x) : higher_bessel_i(order, x);
  }
};

using Elementary =
    List<Neg, Floor, Sqrt, Copysign, Maximum, Minimum, Exp, Expm1, Log2, Log1p, Erf, Erfc, BesselI>;

}  // namespace prim::ops
