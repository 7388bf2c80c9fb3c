// The modified Bessel function I(n), which neither SLEEF nor MPFR has.
#pragma once

#include <cmath>

namespace prim {

// I(order) at a finite x >= 0, to a few units of `epsilon`, which is 2^-bits.
template <class Number>
Number bessel_i_of_magnitude(long order, const Number& x, int bits, const Number& epsilon, const Number& pi) {
  using std::abs, std::exp, std::sqrt;
  Number term = epsilon / epsilon;
  // The asymptotic series' smallest term is about e^-2x.
  if (x > 0.4 * bits + static_cast<double>(order * order)) {
    Number total = term;
    for (long k = 1; abs(term) > epsilon; ++k) {
      term = term * ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k) / x;
      total = total + term;
    }
    const Number root_of_growth = exp(x / 2);
    return root_of_growth * (total / sqrt(pi * 2) / sqrt(x)) * root_of_growth;
  }
  // The power series, whose terms are all positive.
  for (long k = 1; k <= order; ++k) term = term * x / (2 * k);
  const Number square = x * x;
  Number total = term;
  for (long k = 1; term > total * epsilon; ++k) {
    term = term * (square / (4 * k * (k + order)));
    total = total + term;
  }
  return total;
}

}  // namespace prim
