// What formulas may ask of a lane type V: a SIMD vector, a scalar, or something that records the operations.
//
//   V::Element            float or double
//   V(double)             a constant, rounded to the element type; implicit
//   + - * / and unary -   as IEEE 754 defines them, and so are sqrt, floor, abs and copysign
//   < <= > >= ==          give a mask, which has & | ! and is read by select(mask, a, b)
//   any(mask)             a bool; may always be true in a shortcut, which must not change a lane's result
//   mul_add(a, b, c)      a * b + c, rounded once if V::fused and twice otherwise
//   power_of_two(n)       for a whole n in the range of normal numbers
//   unpack(x)             the significand in [1, 2) and the exponent of a positive normal number
//   sin, cos, fmod        from the platform's library
//
// This file builds the rest on those. A lane type may overload any of it with a native instruction.
#pragma once

#include <limits>
#include <type_traits>

#include "prim/kernels/inline.h"

namespace prim::lane {

template <class V>
inline constexpr bool is_f32 = std::is_same_v<typename V::Element, float>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class T>
struct Format {
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();
  static constexpr double smallest_normal = std::numeric_limits<T>::min();
  // Adding this rounds a number to a whole one, and leaves it in the low bits.
  static constexpr double rounder = 1.5 / epsilon;
};

template <class V>
using FormatOf = Format<typename V::Element>;

template <class V>
struct Pair {
  V first, second;

  friend PRIM_INLINE Pair operator+(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }
};

// significand * 2^exponent, which may lie outside the type's range.
template <class V>
struct Scaled {
  V significand, exponent;
};

// Both keep a NaN in x.
template <class V>
PRIM_INLINE V at_most(V x, std::type_identity_t<V> bound) {
  return select(x > bound, bound, x);
}
template <class V>
PRIM_INLINE V at_least(V x, std::type_identity_t<V> bound) {
  return select(x < bound, bound, x);
}

template <class V>
PRIM_INLINE V clamp(V x, double low, double high) {
  return at_most(at_least(x, V(low)), V(high));
}

// NaN if either is, and +0 over -0: of two equal numbers, the sum has the sign of the greater.
template <class V>
PRIM_INLINE V maximum(V a, V b) {
  return select(a > b, a, select(a < b, b, select(a == b, copysign(a, a + b), a + b)));
}

// The whole number nearest to a * b, which must be below 2^22.
template <class V>
PRIM_INLINE V round_product(V a, double b) {
  return mul_add(a, b, FormatOf<V>::rounder) - FormatOf<V>::rounder;
}

// x * 2^n, for a whole n up to twice the range of normal numbers.
template <class V>
PRIM_INLINE V scale(V x, V n) {
  const V half = round_product(n, 0.5);
  return x * power_of_two(half) * power_of_two(n - half);
}

// x with its significand in [0.75, 1.5). The exponent of 0 is -inf and that of inf is inf, both with a finite
// significand. One of the two is NaN if x is NaN or negative.
template <class V>
PRIM_INLINE Scaled<V> split(V x) {
  using F = FormatOf<V>;
  const auto subnormal = x < F::smallest_normal;
  const Scaled<V> parts = unpack(select(subnormal, x * (1 / F::epsilon), x));
  const auto high = parts.significand >= 1.5;
  const V exponent = parts.exponent + select(high, V(1), V(0)) - select(subnormal, V(F::fraction_bits), V(0));
  const V special = select(x == 0, V(-infinity), select(x < 0, V(not_a_number), x));
  return {select(high, parts.significand * 0.5, parts.significand),
          select((x > 0) & (x < infinity), exponent, special)};
}

// What rounding took from a * b, if nothing overflows or underflows.
template <class V>
PRIM_INLINE V product_error(V a, V b) {
  if constexpr (V::fused) {
    return mul_add(a, b, -(a * b));
  } else {
    // Dekker: the halves of two significands multiply exactly.
    const V splitter = is_f32<V> ? 0x1p12 + 1 : 0x1p27 + 1;
    const V a_high = a * splitter - (a * splitter - a), a_low = a - a_high;
    const V b_high = b * splitter - (b * splitter - b), b_low = b - b_high;
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low;
  }
}

// The constant term comes first.
template <class V, class... Rest>
PRIM_INLINE V polynomial(V x, double constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return mul_add(polynomial(x, rest...), x, constant);
  }
}

}  // namespace prim::lane
