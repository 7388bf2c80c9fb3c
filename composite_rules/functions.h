// What the rules of the mathematical functions share with their derivatives.
#pragma once

#include <cmath>

#include "prim/composite_rules/composites.h"

namespace prim {

void declare_logarithms(Catalogue& ops);
void declare_normal_functions(Catalogue& ops);

namespace functions {

// a - b, but 0 where they are the same infinity.
inline Value gap(Value a, Value b) { return where(equal(a, b) & equal(abs(a), HUGE_VAL), 0, a - b); }

// Where logit's eps moves x.
inline Value is_clamped(Value x, double eps) { return (x < eps) | (1 - x < eps); }

// A side of the right triangle (a, b), over the longer of the two; and the hypotenuse, likewise.
struct Triangle {
  Value longer, a, hypotenuse;
};
Triangle scaled_triangle(Value a, Value b);

// sin(pi a) and cos(pi a) for a finite a >= 0, with the whole half-turns taken out exactly.
struct Turned {
  Value sine, cosine;
};
Turned half_turns(Value a);

// Derivative number `order` of erfcx, or erfcx itself.
Value erfcx_derivative(Value x, int64_t order);

// From here on, the asymptotic series of a Bessel function has more digits than any float.
inline constexpr double bessel_far = 28;
// Derivative number `order` of e^-a I_n(a), or the function itself, for a >= bessel_far.
Value far_scaled_bessel(int64_t n, Value a, int64_t order);

}  // namespace functions
}  // namespace prim
