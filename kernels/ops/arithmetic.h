// The primitives whose formulas also read as Eigen expressions, which is how the CPU runs them.
#pragma once

#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct Add : Primitive<2> {
  static constexpr auto name = "add";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a + b;
  }
};

struct Sub : Primitive<2> {
  static constexpr auto name = "sub";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a - b;
  }
};

struct Mul : Primitive<2> {
  static constexpr auto name = "mul";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a * b;
  }
};

struct Div : Primitive<2> {
  static constexpr auto name = "div";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a / b;
  }
};

struct Abs : Primitive<1> {
  static constexpr auto name = "abs";
  template <class V>
  PRIM_INLINE auto value(V x) const {
    return abs(x);
  }
};

struct Less : Comparison {
  static constexpr auto name = "lt";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a < b;
  }
};

struct LessOrEqual : Comparison {
  static constexpr auto name = "le";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a <= b;
  }
};

struct Equal : Comparison {
  static constexpr auto name = "eq";
  template <class V>
  PRIM_INLINE auto value(V a, V b) const {
    return a == b;
  }
};

using Arithmetic = List<Add, Sub, Mul, Div, Abs, Less, LessOrEqual, Equal>;

}  // namespace prim::ops
