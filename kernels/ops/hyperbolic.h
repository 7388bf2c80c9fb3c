// The hyperbolic functions and their inverses. tanh is with the activations.
#pragma once

#include "prim/kernels/math/trigonometric.h"
#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Sinh : Fused<1> {
  static constexpr auto name = "sinh";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return sinh(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * cosh(x);
  }
};

struct Cosh : Fused<1> {
  static constexpr auto name = "cosh";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return cosh(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy * sinh(x);
  }
};

struct Asinh : Fused<1> {
  static constexpr auto name = "asinh";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return asinh(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy / select(abs(x) > square_hides_one<V>, abs(x), sqrt(mul_add(x, x, 1)));
  }
};

struct Acosh : Fused<1> {
  static constexpr auto name = "acosh";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return acosh(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    const V root = select(x > square_hides_one<V>, x, sqrt((x - 1) * (x + 1)));
    return dy / select(x < 1, V(not_a_number), root);
  }
};

struct Atanh : Fused<1> {
  static constexpr auto name = "atanh";

  template <class V>
  PRIM_INLINE V value(V x) const {
    return atanh(x);
  }
  template <class V>
  PRIM_INLINE V gradient(V x, V dy) const {
    return dy / ((1 - x) * (1 + x));
  }
};

using Hyperbolic = List<Sinh, Cosh, Asinh, Acosh, Atanh>;

}  // namespace prim::ops
