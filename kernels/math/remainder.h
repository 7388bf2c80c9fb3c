// What is left of a number when a multiple of another is taken away.
#pragma once

#include "prim/kernels/math/lane.h"

namespace prim::lane {

// x - a * b, which is exact where the two nearly cancel.
template <class V>
PRIM_INLINE V minus_product(V x, V a, V b) {
  if constexpr (V::fused) {
    return mul_add(a, -b, x);
  } else {
    return x - a * b - product_error(a, b);
  }
}

// C's fmod, for all a and b; exact. The platform's library sees only the lanes with a huge quotient.
template <class V>
PRIM_INLINE V truncated_remainder(V a, V b) {
  if constexpr (V::fused) {
    const V dividend = abs(a), divisor = abs(b);
    // Rounding may make this one too large, but never too small.
    const V quotient = floor(dividend / divisor);
    const V rest = minus_product(dividend, quotient, divisor);
    const V result =
        copysign(select(dividend < divisor, dividend, select(rest < 0, rest + divisor, rest)), a);
    const auto huge = quotient >= 1 / FormatOf<V>::epsilon;
    if (!any(huge)) return result;
    return select(huge, fmod(select(huge, a, V(0)), select(huge, b, V(1))), result);
  } else {
    return fmod(a, b);
  }
}

}  // namespace prim::lane
