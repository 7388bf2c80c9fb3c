// The inverse of erf, which neither SLEEF nor MPFR has.
#pragma once

#include <cmath>
#include <numbers>

namespace prim {

// The y with erfc(y) = e^-depth, roughly, for a depth above 1.
inline double erfinv_far_guess(double depth) {
  return std::sqrt(depth - std::log(std::numbers::pi * depth) / 2);
}

// Improves the guess y until erf(y) = x, where 0 < x < 1 and rest = 1 - x. Each step takes three terms of the
// inverse's Taylor series, and so quadruples the digits.
template <class Number>
Number erfinv_from_guess(Number y, const Number& x, const Number& rest, const Number& epsilon,
                         const Number& pi) {
  using std::erf, std::erfc, std::exp, std::sqrt;
  const Number one = pi / pi;
  for (;;) {
    const Number step = (x > 0.5 ? erfc(y) - rest : x - erf(y)) * exp(y * y) * sqrt(pi) / 2;
    y = y + step + step * step * (y + step * (y * y * 4 + one) / 3);
    const Number size = step * (y * 2 + one), square = size * size;
    if (!(square * square > epsilon * y)) return y;
  }
}

// The same in doubles, from nothing.
inline double erfinv_of_fraction(double x, double rest) {
  const double guess = rest < 0.1 ? erfinv_far_guess(-std::log(rest)) : x * (0.886227 + x * x * 0.36 * x);
  return erfinv_from_guess(guess, x, rest, 0x1p-55, std::numbers::pi);
}

}  // namespace prim
