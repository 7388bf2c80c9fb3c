// Exact and doubled-precision arithmetic out of plain float operations, with no access to a float's bits.
#pragma once

#include <cmath>
#include <functional>

#include "prim/primitives/value.h"

namespace prim::fallback {

inline int digits_of(Value x) { return format_of(x.dtype()).digits; }
inline Value is_infinite(Value x) { return equal(abs(x), HUGE_VAL); }

// The nearest whole number, so that x - nearest(x) is exact and at most 1/2 in size.
Value nearest(Value x);

// 2^n for a whole n within 0.6 of the exponents' range.
Value two_to(Value n);
// x * 2^n, for any whole n that is a difference of 1 and a float's exponent.
Value scaled(Value x, Value n);

// The sum of coefficient(k) * x^k, with as many terms as x's dtype can see for |x| up to `reach`. The
// coefficients are asked for in order.
Value series(Value x, double reach, const std::function<long double(int k)>& coefficient);

// The unrounded sum of two floats.
struct Twofold {
  Value high;
  Value low;
};

Twofold twofold(Value like, double high, double low);
inline Twofold twofold(Value x) { return {x, full_like(x, 0)}; }
inline Twofold where(Value condition, const Twofold& a, const Twofold& b) {
  return {prim::where(condition, a.high, b.high), prim::where(condition, a.low, b.low)};
}
using prim::where;

// Two parts of half the digits each, so that their products are exact. x must be well below overflow.
Twofold halves(Value x);
Twofold exact_sum(Value a, const Operand& b);
Twofold exact_product(Value a, Value b);
Twofold add(const Twofold& a, const Twofold& b);
Twofold multiply(const Twofold& a, const Twofold& b);

// Of a finite x above 0, with about 12 digits to spare.
Twofold precise_log(Value x);

}  // namespace prim::fallback
